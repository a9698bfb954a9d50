#include "engine/modules/anchors/stored.h"

#include <fmt/core.h>

#include <charconv>

#include "engine/modules/anchors/rules.h"

namespace ctxvc::anchors {

bool is_anchor(std::string_view key, const Fact& fact) {
  return key.starts_with(kKeyPrefix) && fact.kind == kKind && !fact.overrides &&
         fact.authority == Authority::kModel;
}

std::string key_for(const MessageKey& message, std::string_view suffix) {
  return fmt::format("{}{:09}/{}", kKeyPrefix, message.position, suffix);
}

std::vector<const State::Facts::Entry*> anchors_in(const State& state) {
  std::vector<const State::Facts::Entry*> anchors;
  for (auto it = state.facts().from_key(std::string(kKeyPrefix));
       it != nullptr && it->key.starts_with(kKeyPrefix); ++it) {
    if (is_anchor(it->key, *it->value) && !it->value->derived_from.empty()) anchors.push_back(&*it);
  }
  return anchors;
}

bool is_current(const State& state, const State::Facts::Entry& anchor) {
  const Input& input = anchor.value->derived_from.front();
  MessageKey key{0, parse_message_id(input.name).value_or(MessageId{})};
  const std::string_view digits = std::string_view(anchor.key).substr(kKeyPrefix.size());
  std::from_chars(digits.begin(), digits.end(), key.position);
  const Message* message = state.messages().find(key);
  return message != nullptr && message->value == input.value;
}

void hide_from_prompt(const Reading& reading, const policy::Policy& policy,
                      std::unordered_set<const Fact*>& hidden) {
  constexpr size_t kShownMax = 6;
  const auto hide_anchors_of = [&](const State& state) {
    for (auto it = state.facts().from_key(std::string(kKeyPrefix));
         it != nullptr && it->key.starts_with(kKeyPrefix); ++it) {
      if (is_anchor(it->key, *it->value)) hidden.insert(it->value.get());
    }
  };
  hide_anchors_of(reading.state());
  for (const Ancestor& each : reading.ancestors()) hide_anchors_of(each.version->state);

  const auto rules = policy.sections.find<policy::Anchors>();
  if (!rules) return;
  const auto table = reading.find(rules->aliases, Reading::Patches::kInForce);
  if (table && table->fact->layer == Layer::kKnowledge) hidden.insert(table->fact.get());

  const auto anchors = anchors_in(reading.state());
  size_t shown = 0;
  for (auto it = anchors.rbegin(); it != anchors.rend() && shown < kShownMax; ++it) {
    const Fact& fact = *(*it)->value;
    if (fact.priority >= kInformativePriority && is_live(fact, reading.moment()) &&
        is_current(reading.state(), **it)) {
      shown += hidden.erase(&fact);
    }
  }
}

}  // namespace ctxvc::anchors
