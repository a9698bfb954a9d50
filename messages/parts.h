#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/json_view.h"

// The one form into which a stored message of any shape is read.
namespace ctxvc::messages {

enum class Speaker : uint8_t { kSystem, kUser, kAssistant, kTool };

struct Image {
  std::string media_type;  // Empty if `source` is a URL.
  std::string source;      // Base64, or a URL.
  std::string detail;      // OpenAI's.
};

// All of its text is valid Unicode.
struct Part {
  enum class Kind : uint8_t { kText, kReasoning, kCall, kResult };

  Kind kind = Kind::kText;
  Speaker speaker = Speaker::kUser;
  std::string text;  // For a call, its arguments.
  std::string name;  // The tool's; for text, the participant's.
  std::string id;    // Of the call. May be empty or ill-formed.
  // Of reasoning. With no text, it is the whole of a redacted block.
  std::string signature;
  std::vector<Image> images;  // They follow the text.
  bool is_redacted = false;
  bool is_error = false;
  bool is_unread = false;   // Some of its text is the JSON of a shape that we don't know.
  bool is_partial = false;  // Something in it has given way to a note.

  size_t size_bytes() const;
  // Adds a line that says what is missing.
  void leave_out(std::string_view what);
  void leave_out_images();
};

struct Parts {
  std::vector<Part> list;  // Only a result may be blank.
  size_t hash = 0;         // Of the first one's text.

  bool has(Part::Kind kind) const;
  size_t memory_bytes() const;
};

// Understands OpenAI's chat and Responses shapes, Anthropic's and LangChain's. Whatever else it
// meets becomes its JSON text. `is_cut` says that forgetting has taken something out of it.
Parts read_parts(json::View message, bool is_cut = false);

// The start of a message as one line, such as "user: Make it euros."
std::string preview_of(json::View message);

// How a transcript introduces a message.
struct Heading {
  Speaker speaker;
  std::string label;  // "user", "assistant", "system", "tool", or a role that is none of those.
  std::string name;   // The participant's or the tool's. May be empty.
};

Heading heading_of(json::View message, std::span<const Part> parts);

}  // namespace ctxvc::messages
