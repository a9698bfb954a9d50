#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "messages/attachment.h"
#include "messages/format.h"

// The one model of a message. messages/read/ reads any shape into it, and messages/write/ writes it
// in each provider's.
namespace ctxvc::messages {

enum class Speaker : uint8_t { kSystem, kUser, kAssistant, kTool };

// One block of a message. All of its text is valid Unicode.
struct Part {
  enum class Kind : uint8_t {
    kText,
    kReasoning,
    kCall,
    kResult,
    // Something that only `origin` understands, such as a search that the provider ran by itself.
    // `text` describes it for the other formats.
    kOpaque,
  };

  Kind kind = Kind::kText;
  Speaker speaker = Speaker::kUser;
  std::string text;  // For a call, its arguments.
  std::string name;  // The tool's. For text, the participant's; for an opaque part, its type.
  std::string id;    // Joins a call to its result. May be empty or ill-formed.
  std::vector<Attachment> attachments;  // They follow the text.

  // The format that the block came in, if it was one of ours. The next three fields go back to that
  // format, and to no other.
  std::optional<Format> origin;
  std::string extra;      // A JSON object of the members that this model has no field for.
  bool is_whole = false;  // Whether `extra` is the whole block.
  std::string content;    // A result's content as JSON, if it was more than one text.

  // The sealed form of the model's reasoning, and the provider that can open it. For a redacted
  // block it is all that there is.
  std::string signature;
  std::optional<Format> signer;
  bool is_redacted = false;

  std::string cache_mark;  // The caller's own `cache_control`, as JSON.

  bool is_error = false;
  bool is_filler = false;     // A result that stands in for one that was never stored.
  bool is_unread = false;     // Some of its text is the JSON of a shape that we don't know.
  bool is_partial = false;    // Something in it has given way to a note.
  bool is_retrieved = false;  // Text that was fetched for one turn, and is sent only in that turn.
  // Said by the application, not by the user. A writer must not let it look like a new turn.
  bool is_aside = false;

  // A sentence for each thing that could not be sent.
  std::vector<std::string> warnings;

  // An opaque part with no type holds members of the message itself, rather than a block.
  bool is_members() const { return kind == Kind::kOpaque && name.empty(); }

  // Anthropic takes such reasoning back only if all that came before it is unchanged.
  bool is_bound_to_prefix() const {
    return kind == Kind::kReasoning && signer == Format::kAnthropic;
  }

  size_t size_bytes() const;

  // Takes out the model's reasoning in its signed or encrypted form. That form holds the reasoning
  // in full, so it would give the provider what a mask or `forget` has cut from the message.
  void unseal();

  // Adds a line to the text, unless it is blank.
  void add_line(std::string_view line);
  // Adds a line that says what is missing.
  void leave_out(std::string_view what);
  // The same for an attachment, with a warning that names it.
  void leave_out(const Attachment& attachment, std::string_view why);
  // Takes out the attachments for which `why_not` gives a reason.
  void leave_out_attachments(const std::function<std::string(const Attachment&)>& why_not);
  void leave_out_attachments(std::string_view why);
};

// Whether a JSON string looks like ciphertext: long, and in base64's alphabet.
bool is_sealed(std::string_view spelled);

struct Parts {
  std::vector<Part> list;
  // The Responses API gives each part of a reply as an item, which is stored as a message.
  bool is_item = false;
  size_t hash = 0;  // Of the first part's text.

  bool has(Part::Kind kind) const;
  size_t memory_bytes() const;
};

}  // namespace ctxvc::messages
