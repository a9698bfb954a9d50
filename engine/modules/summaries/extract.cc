#include "engine/modules/summaries/extract.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/json.h"

namespace ctxvc::summaries {
namespace {

using messages::Speaker;
using Kind = messages::Part::Kind;

constexpr size_t kQuotationBytesMax = 240;

std::vector<std::string> lines_of(std::string_view earlier,
                                  std::span<const jobs::MaskedPart> parts) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string(earlier)};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);

  const auto add = [&](std::string_view label, const std::string& text) {
    lines.push_back(
        fmt::format("{}: {}", label, json::quote(jobs::clipped(text, kQuotationBytesMax))));
  };
  const jobs::MaskedPart* last_answer = nullptr;
  for (const jobs::MaskedPart& part : parts) {
    if (part.kind == Kind::kCall) add("Called", part.tool + " " + part.text);
    if (part.kind != Kind::kText) continue;
    if (part.speaker == Speaker::kUser) add(lines.empty() ? "User began" : "User", part.text);
    if (part.speaker == Speaker::kAssistant) last_answer = &part;
  }
  if (last_answer != nullptr) add("Assistant", last_answer->text);
  return lines;
}

}  // namespace

std::string extract(std::string_view earlier, std::span<const jobs::MaskedPart> parts,
                    size_t bytes_max) {
  std::vector<std::string> lines = lines_of(earlier, parts);
  if (lines.empty()) return "";
  // Always keep the first line: it has the user's aim, or is the whole of an earlier model's
  // summary.
  lines[0] = jobs::clipped(lines[0], bytes_max * 3 / 4);
  size_t bytes = lines[0].size();
  auto kept = lines.end();
  while (kept - 1 != lines.begin() && (bytes += (kept - 1)->size() + 1) <= bytes_max) --kept;
  lines.erase(lines.begin() + 1, kept);
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace ctxvc::summaries
