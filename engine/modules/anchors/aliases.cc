#include "engine/modules/anchors/aliases.h"

#include "engine/modules/anchors/rules.h"
#include "engine/prompt/render/notes.h"
#include "engine/prompt/render/text.h"

namespace ctxvc::anchors {
namespace {

constexpr size_t kSpellingsMax = 100'000;

entities::Aliases parse_table(std::string_view table) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const json::Member& member : json::View(table).members()) {
    if (member.key.size() > entities::kEntityBytesMax) continue;
    for (const json::View spelling :
         member.value.is_array() ? member.value.elements() : std::vector{member.value}) {
      std::string text = whole_characters(spelling.text());
      if (pairs.size() == kSpellingsMax || is_blank(text)) continue;
      pairs.emplace_back(std::move(text), whole_characters(member.key));
    }
  }
  return {entities::Phrases(std::move(pairs)), std::hash<std::string_view>()(table)};
}

}  // namespace

std::shared_ptr<const entities::Aliases> aliases_in(const Reading& reading,
                                                    const policy::Policy& policy) {
  std::shared_ptr<const entities::Aliases> aliases;
  const auto rules = policy.sections.find<policy::Anchors>();
  const auto found = rules ? reading.find(rules->aliases) : std::nullopt;
  if (!found || found->standing != Standing::kLive || found->fact->layer != Layer::kKnowledge ||
      found->fact->trust == Trust::kUnverified ||
      render::is_personal(reading, policy, rules->aliases)) {
    return aliases;
  }
  const auto read = [&](Context& owner) {
    const ValuePtr table = owner.values().readable(found->fact->value);
    if (!table) return;
    aliases = owner.values().derived<entities::Aliases>(found->fact->value, "aliases", [&] {
      return std::make_shared<const entities::Aliases>(parse_table(table->bytes));
    });
  };
  if (found->from != nullptr) {
    found->from->borrow(read);
  } else {
    read(reading.context());
  }
  return aliases;
}

}  // namespace ctxvc::anchors
