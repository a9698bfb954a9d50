#include "engine/prompt/render/text.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/json_view.h"
#include "base/text.h"
#include "engine/text/redaction/redactor.h"

namespace ctxvc::render {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

// `also` lists the characters to escape beyond those that XML text can't hold.
std::string escape(std::string_view text, std::string_view also) {
  std::string out;
  out.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '<' || c == '>' || c == '&') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
    } else if (std::ranges::find(also, c) != also.end()) {
      out += fmt::format("&#{};", int{c});
    } else if (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\r' && c != '\t') {
      out += kReplacement;
    } else if (c == '\xEF' && (text.substr(i, 3) == "\uFFFE" || text.substr(i, 3) == "\uFFFF")) {
      out += kReplacement;
      i += 2;
    } else {
      out += c;
    }
  }
  return out;
}

std::string project(json::View value, std::span<const std::string> names, size_t depth) {
  constexpr size_t kDepthMax = 8;
  if (depth == kDepthMax) return "";
  std::string kept;
  for (const json::View element : value.elements()) {
    const std::string inner = project(element, names, depth + 1);
    if (!inner.empty()) kept.append(kept.empty() ? "[" : ",").append(inner);
  }
  for (const auto& [key, member] : value.members()) {
    const bool listed = std::ranges::find(names, key) != names.end();
    const std::string inner =
        listed ? json::minify(member.raw()) : project(member, names, depth + 1);
    if (!inner.empty())
      kept += fmt::format("{}{}:{}", kept.empty() ? "{" : ",", json::quote(key), inner);
  }
  return kept.empty() ? kept : kept + (value.is_array() ? "]" : "}");
}

// Matches the start of a tag that a model could take for ours, and captures all but its `<`.
std::string own_tag_pattern() {
  const std::string unseen = R"(\p{Cf}\x{34F}\x{FE00}-\x{FE0F})";
  const std::string gap = R"([\s\p{Z})" + unseen + "]";
  const auto any_of = [&](std::string_view names) {
    std::string pattern;
    for (const char c : names) pattern += c == '|' ? "|" : fmt::format("{}[{}]*", c, unseen);
    return "(?:" + pattern + ")";
  };
  const std::string with_attribute = fmt::format(R"({0}+[\w{1}-]+{0}*=)", gap, unseen);
  // Common words count only in the shape of a tag, and a bare `<summary>` is HTML's.
  return fmt::format(R"((?i)<({0}*/?{0}*(?:{2}|{3}\b|{4}(?:{0}*/?>|{1})|{5}{1})))", gap,
                     with_attribute, any_of("ctxvc|to_confirm"), any_of("fact"),
                     any_of("guide|hold|position|conflict|omitted|retrieved|recalled"),
                     any_of("summary|warning"));
}

}  // namespace

std::string escaped(std::string_view text) { return escape(text, ""); }
std::string escaped_line(std::string_view text) { return escape(text, "\n\r"); }

std::string attribute(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(" {}=\"{}\"", name, escape(value, "\n\r\""));
}

std::string defused(std::string text) {
  static const RE2 kOwnTag(own_tag_pattern());
  if (text.find('<') == std::string::npos) return text;
  RE2::GlobalReplace(&text, kOwnTag, R"(&lt;\1)");
  return text;
}

std::string defused_json(std::string text) {
  if (json::check(text)) return defused(std::move(text));
  return json::with_strings(text, [](std::string_view spelled) -> std::optional<std::string> {
    const std::string said = whole_characters(json::View(spelled).text());
    const std::string safe = defused(said);
    return safe == said ? std::nullopt : std::optional(json::quote(safe));
  });
}

std::string masked(std::string text, privacy::Detectors detectors) {
  if (detectors.none()) return text;
  std::vector<std::string> found;
  for (privacy::Detection& each : privacy::detect(text, detectors)) {
    found.push_back(std::move(each.text));
  }
  if (found.empty()) return text;
  auto cut = privacy::Redactor(found, privacy::Bounds::kInsideWords, kMasked).redact(text);
  return cut ? std::move(cut->bytes) : std::move(text);
}

std::string shortened(const tokenizer::Tokenizer& tokenizer, std::string_view text,
                      size_t tokens_max) {
  const size_t head = tokenizer.head_within(text, tokens_max * 7 / 10);
  const size_t tail = tokenizer.tail_within(text.substr(head), tokens_max * 2 / 10);
  if (head + tail == text.size()) return std::string(text);
  return fmt::format("{}\n[... {} bytes omitted ...]\n{}", text.substr(0, head),
                     text.size() - head - tail, text.substr(text.size() - tail));
}

std::string projected(std::string_view text, std::span<const std::string> names) {
  return names.empty() || json::check(text) ? "" : project(json::View(text), names, 0);
}

bool is_far_over(const tokenizer::Tokenizer& tokenizer, std::string_view text, size_t tokens_max) {
  return text.size() > kCountedWholeBytesMax &&
         tokenizer.head_within(text, tokens_max) < text.size();
}

}  // namespace ctxvc::render
