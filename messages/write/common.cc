#include "messages/write/common.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/json_view.h"
#include "base/text.h"

namespace ctxvc::messages {

namespace {

// Passes over the members that only say which object this is, since nobody misses those.
void warn_of_lost_members(Part& part, Format format) {
  std::vector<std::string> lost;
  for (auto& [key, value] : json::View(part.extra).members()) {
    const bool is_empty = is_among(value.raw(), {"null", "[]", "{}", "false", "\"\""});
    if (!is_empty && !is_among(key, {"id", "type", "status", "name", "role", "caller"})) {
      lost.push_back(in_quotes(key));
    }
  }
  if (lost.empty()) return;
  part.warnings.push_back(
      fmt::format("the field {} is not sent: it came as {}, and {} has no place for it",
                  fmt::join(lost, ", "), name_of(*part.origin), name_of(format)));
}

bool is_openais(std::optional<Format> format) {
  return format == Format::kOpenai || format == Format::kResponses;
}

}  // namespace

Dialect Dialect::of_model(std::string_view name) {
  const std::string model = ascii_lower(name);
  const auto has = [&](std::string_view word) { return model.find(word) != model.npos; };
  const bool is_mistral = has("stral") || has("mixtral");
  return {.has_short_ids = is_mistral,
          .alternates = is_mistral || has("gemma"),
          .makes_one_call = (has("llama-3") || has("llama3") || has("gpt-oss")),
          .needs_reasoning = has("deepseek"),
          .needs_signature = has("gemini"),
          .takes_cache_marks = has("claude")};
}

bool Writer::adapt(Part& part) const {
  if (part.origin && part.origin != format) {
    if (part.is_members() || !part.is_whole) warn_of_lost_members(part, format);
    if (part.is_members()) return false;
    if (part.kind == Part::Kind::kOpaque) {
      part.warnings.push_back(fmt::format("{} is sent as text: only {} takes it as it came",
                                          in_quotes(part.name), name_of(*part.origin)));
      part.kind = Part::Kind::kText;
      part.name.clear();
      if (part.speaker == Speaker::kTool) part.speaker = Speaker::kUser;
    }
  }
  if (part.origin != format) {
    part.extra.clear();
    part.content.clear();
    part.is_whole = false;
    // It was there only to carry a signature.
    if (part.kind == Part::Kind::kText && is_blank(part.text) && part.attachments.empty())
      return false;
  }
  for (Attachment& attachment : part.attachments) {
    if (attachment.origin != format) attachment.extra.clear();
  }
  if (adapt_own(part)) return true;
  if (part.kind == Part::Kind::kReasoning && !part.is_whole && is_framed &&
      (!part.text.empty() || !part.signature.empty())) {
    part.warnings = {fmt::format("reasoning is not sent: {} takes only its own", name_of(format))};
  }
  return false;
}

std::string identifier(std::string_view text, size_t size_max) {
  std::string name(text.substr(0, size_max));
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  return name.empty() ? "call" : name;
}

std::string arguments_as_object(const std::string& arguments) {
  if (is_blank(arguments)) return "{}";
  if (json::check(arguments) || !json::View(arguments).is_object()) {
    return json::Object().add("input", arguments).json();
  }
  return json::with_whole_characters(json::minify(arguments));
}

const std::string& CallIds::for_call(std::string wanted) {
  for (size_t number = issued_.size() + 1; wanted.empty() || !used_.insert(wanted).second;
       ++number) {
    wanted = fmt::format("call{:05}", number);
  }
  return issued_.emplace_back(std::move(wanted));
}

FoldedHistory::FoldedHistory(const Request& request) {
  entries.reserve(request.history.size());
  for (size_t i = 0; i < request.history.size(); ++i) {
    const Entry& entry = request.history[i];
    if (i <= request.current_turn) current_turn = entries.size();
    if (!entry.part->is_aside || i <= request.current_turn ||
        entries.back().part->kind != Part::Kind::kResult) {
      entries.push_back(entry);
      continue;
    }
    Part& result = folded_.emplace_back(*entries.back().part);
    result.add_line(entry.part->text);
    std::ranges::copy(entry.part->attachments, std::back_inserter(result.attachments));
    entries.back().part = &result;
  }
}

std::vector<std::span<const Entry>> runs_of(std::span<const Entry> entries) {
  std::vector<std::span<const Entry>> runs;
  for (size_t first = 0, end = 1; first < entries.size(); ++end) {
    if (end < entries.size()) {
      const Entry& last = entries[end - 1];
      const Entry& next = entries[end];
      // An aside joins the user's message before it only if no user's message follows.
      const bool joins_aside =
          last.part->is_aside ||
          (next.part->is_aside && std::ranges::none_of(entries.subspan(end), [](const Entry& it) {
             return it.part->speaker == Speaker::kUser && !it.part->is_aside;
           }));
      if (last.part->speaker == next.part->speaker &&
          (last.step == next.step || next.part->speaker == Speaker::kTool || joins_aside)) {
        continue;
      }
    }
    runs.push_back(entries.subspan(first, end - first));
    first = end;
  }
  return runs;
}

std::span<const Entry> results_of(std::span<const std::span<const Entry>> runs, size_t step) {
  const auto count = [](std::span<const Entry> run, Part::Kind kind) {
    return std::ranges::count(run, kind, [](const Entry& it) { return it.part->kind; });
  };
  const bool has_results =
      step + 1 < runs.size() && runs[step + 1][0].part->speaker == Speaker::kTool;
  const std::span<const Entry> results = has_results ? runs[step + 1] : std::span<const Entry>();
  if (count(results, Part::Kind::kResult) != count(runs[step], Part::Kind::kCall))
    fail(ErrorCode::kFailed, "a step's calls and results don't pair up; please report this");
  return results;
}

void say_if_error(Part& result) {
  if (result.is_error && !ascii_lower(result.text.substr(0, 5)).starts_with("error"))
    result.text.insert(0, "Error: ");
}

std::string joined_text(std::span<const Entry> entries, std::string_view separator) {
  std::string text;
  for (const Entry& entry : entries) {
    if (entry.part->kind != Part::Kind::kText || entry.part->text.empty()) continue;
    text.append(text.empty() ? "" : separator).append(entry.part->text);
  }
  return text;
}

std::string refusal_of(const Attachment& attachment, const AttachmentRules& rules) {
  const std::string_view format = name_of(rules.format);
  if (!attachment.has_bytes()) {
    const bool is_own = attachment.origin == rules.format ||
                        (is_openais(attachment.origin) && is_openais(rules.format));
    if (attachment.is_on_the_web() || is_own) return "";
    return fmt::format("it is held by another provider, which {} can't read from", format);
  }
  const std::string& type = attachment.info.type;
  if (std::ranges::none_of(rules.types, [&](auto each) { return type.starts_with(each); })) {
    return fmt::format("{} takes no {} there", format,
                       type.empty() ? "such file" : in_quotes(type));
  }
  if (attachment.base64_size() <= rules.base64_bytes_max) return "";
  return fmt::format("it has {} bytes, and {} takes at most {}", attachment.info.size, format,
                     rules.base64_bytes_max / 4 * 3);
}

}  // namespace ctxvc::messages
