#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/context/policy/judge.h"
#include "engine/prompt/render/recollection.h"
#include "engine/prompt/search/embedding.h"
#include "messages/format.h"

// From a state to a prompt. docs/prompts.md describes the result; render.h is the way in.
namespace ctxvc::render {

using messages::Format, messages::kFormatNames;

// A greater budget acts as this one, which no prompt can reach within `kPromptBytesMax`.
inline constexpr size_t kBudgetMax = 1'000'000'000;
// Of text and images together. It leaves room for escapes within a reply's limit.
inline constexpr size_t kPromptBytesMax = size_t{24} << 20;

using Embed = std::function<std::optional<search::Meaning>(std::string_view question)>;

struct Options {
  std::optional<size_t> budget;  // By default the policy's.
  Format format = Format::kXml;

  bool recalls = true;
  // A prefix whose other contexts recall draws on too. By default the policy's, if it has one.
  std::string recall_from;
  std::string within;  // A prefix outside which the caller may not read.
  // Gives a model's embedding of the question, if there is one. It is called only if something must
  // be ranked, and with the context's lock held.
  Embed meaning_of;
  // What an earlier prompt recalled, to be used in place of a new ranking.
  std::optional<Recollection> recalled;
  // For `why`: `recalled` may name any context under `within`, whatever `recall_from` is now.
  bool is_replay = false;
  // For a state that no commit has: nothing is carried over from a tool loop's earlier prompts.
  bool starts_afresh = false;
};

struct Omitted {
  size_t messages = 0;
  size_t facts = 0;
  size_t shortened = 0;
};

// Where a prompt's tokens went. All but the first and the last add up to them.
struct Spent {
  size_t budget = 0;
  size_t system = 0;  // With the guide and the format's framing.
  size_t tools = 0;
  size_t summaries = 0;
  size_t facts = 0;  // With the notes.
  size_t history = 0;
  size_t recalled = 0;  // This is a part of `history`.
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
  bool has_recalled = false;
};

}  // namespace ctxvc::render
