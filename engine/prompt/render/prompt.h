#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/context/policy/judge.h"
#include "messages/format.h"

// From a state to a prompt. docs/prompts.md describes the result; render.h is the way in.
namespace ctxvc::render {

using messages::Format, messages::kFormatNames;

// A greater budget acts as this one, which no prompt can reach within `kPromptBytesMax`.
inline constexpr size_t kBudgetMax = 1'000'000'000;
// Of text and images together. It leaves room for escapes within a reply's limit.
inline constexpr size_t kPromptBytesMax = size_t{24} << 20;

struct Options {
  std::optional<size_t> budget;  // By default the policy's.
  Format format = Format::kXml;
};

struct Omitted {
  size_t messages = 0;
  size_t facts = 0;
  size_t shortened = 0;
};

// Where a prompt's tokens went. All but the first add up to them.
struct Spent {
  size_t budget = 0;
  size_t system = 0;  // With the guide and the format's framing.
  size_t tools = 0;
  size_t summaries = 0;
  size_t facts = 0;  // With the notes.
  size_t history = 0;
};

struct Prompt {
  Format format = Format::kXml;
  std::string text;  // For kXml.
  // The rest of a request, as JSON. Each is empty if the format or the state has none.
  std::string system;
  std::vector<std::string> messages;
  std::string tools;
  std::string settings;

  size_t tokens = 0;
  Spent spent;
  Omitted omitted;
  std::vector<policy::Finding> warnings;
  std::string receipt;  // JSON.
};

}  // namespace ctxvc::render
