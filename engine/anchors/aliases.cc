#include "engine/anchors/aliases.h"

#include "engine/anchors/rules.h"
#include "engine/render/notes.h"
#include "engine/render/text.h"

namespace ctxvc::anchors {
namespace {

constexpr size_t kSpellingsMax = 100'000;

Aliases parse_table(std::string_view table) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const json::Member& member : json::View(table).members()) {
    if (member.key.size() > kEntityBytesMax) continue;
    for (const json::View spelling :
         member.value.is_array() ? member.value.elements() : std::vector{member.value}) {
      std::string text = render::whole_characters(spelling.text());
      if (pairs.size() == kSpellingsMax || render::is_blank(text)) continue;
      pairs.emplace_back(std::move(text), render::whole_characters(member.key));
    }
  }
  return {Phrases(std::move(pairs)), std::hash<std::string_view>()(table)};
}

}  // namespace

std::shared_ptr<const Aliases> aliases_in(const Reading& reading, const policy::Policy& policy) {
  auto aliases = std::make_shared<const Aliases>();
  const auto found = policy.anchors ? reading.find(policy.anchors->aliases) : std::nullopt;
  if (!found || found->standing != Standing::kLive || found->fact->layer != Layer::kKnowledge ||
      found->fact->trust == Trust::kUnverified ||
      render::is_personal(reading, policy, policy.anchors->aliases)) {
    return aliases;
  }
  const auto read = [&](Context& owner) {
    const ValuePtr table = owner.values().readable(found->fact->value);
    if (!table) return;
    aliases = owner.values().derived<Aliases>(found->fact->value, "aliases", [&] {
      return std::make_shared<const Aliases>(parse_table(table->bytes));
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
