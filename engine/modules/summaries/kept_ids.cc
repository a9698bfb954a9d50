#include "engine/modules/summaries/kept_ids.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "base/json_writer.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::summaries {
namespace {

// Both lists are in order of mention.
struct Ids {
  std::vector<std::string> said;
  std::vector<std::string> from_tools;
};

// Drops the ids that have become personal data since they were listed.
std::vector<std::string> still_unmasked(json::View list, const jobs::Mask& mask) {
  std::vector<std::string> ids;
  for (const json::View each : list.elements()) {
    if (std::string id = each.text(); mask(id) == id) ids.push_back(std::move(id));
  }
  return ids;
}

void add_those_of(const jobs::MaskedPart& part, const entities::Lexicon& lexicon, Ids& ids) {
  const bool is_result =
      part.kind == messages::Part::Kind::kResult || part.speaker == messages::Speaker::kTool;
  for (const entities::Entity& entity : entities::find_entities(part.text, {lexicon})) {
    const bool may_be_cut = std::string_view(part.text).substr(entity.end) == "…";
    if (entity.kind > entities::Entity::Kind::kAlias || may_be_cut) continue;
    (is_result ? ids.from_tools : ids.said).emplace_back(entity.in(part.text));
  }
}

}  // namespace

std::string kept_ids(const entities::Lexicon& lexicon, const jobs::Mask& mask,
                     std::string_view earlier, std::span<const jobs::MaskedPart> parts,
                     size_t bytes_max) {
  if (!lexicon.patterns && !lexicon.aliases) return "";
  const json::View before = json::check(earlier) ? json::View() : json::View(earlier);
  Ids ids{still_unmasked(before["said"], mask), still_unmasked(before["from_tools"], mask)};
  for (const jobs::MaskedPart& part : parts) add_those_of(part, lexicon, ids);

  size_t bytes = std::string_view(R"({"said":[],"from_tools":[]})").size();
  std::unordered_set<std::string_view> kept;
  const auto newest_of = [&](const std::vector<std::string>& all) {
    std::deque<std::string_view> newest;
    for (auto id = all.rbegin(); id != all.rend(); ++id) {
      const size_t size = json::quote(*id).size();
      if (bytes + size >= bytes_max || !kept.insert(*id).second) continue;
      bytes += size + 1;
      newest.push_front(*id);
    }
    return json::Array::of(newest);
  };
  json::Object out;
  out.add("said", newest_of(ids.said));
  out.add("from_tools", newest_of(ids.from_tools));
  return kept.empty() ? "" : out.json();
}

}  // namespace ctxvc::summaries
