#include "engine/context/writing/fact_input.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "engine/context/policy/fit.h"
#include "engine/context/reading/patch.h"
#include "engine/context/writing/source.h"
#include "engine/repository/history/attachments.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

constexpr size_t kInputsMax = 100'000;
constexpr std::string_view kDefaultSource = "api:app";

constexpr std::string_view kDefaultKind = "fact";

std::string known_kind(const policy::Policy& policy, std::string_view kind, std::string_view key) {
  if (policy.kinds.contains(kind)) return std::string(kind);
  if (policy.kinds.contains(ascii_lower(kind))) return ascii_lower(kind);
  std::vector<std::string_view> names;
  for (const auto& [name, decay] : policy.kinds) names.push_back(name);
  refuse("the fact {} has the kind {}, which no policy here declares; {}", in_quotes(key),
         in_quotes(kind), suggest(kind, names));
}

void set_times(Fact& fact, const FactInput& input, const policy::Field* field, Time now) {
  fact.observed_at_given = input.observed_at.has_value();
  fact.observed_at = input.observed_at.value_or(now);
  if (input.ttl && input.valid_until) {
    refuse("the fact {} has both a ttl and a valid_until; keep one", in_quotes(input.key));
  }
  if (input.ttl) require_duration(*input.ttl, "the ttl of " + in_quotes(input.key));
  const std::optional<Duration> ttl = input.ttl || field == nullptr ? input.ttl : field->ttl;
  fact.valid_until = input.valid_until.value_or(ttl ? now + *ttl : kNever);
}

// A fact is never more trusted than the weakest of its inputs.
void set_inputs(const Reading& reading, Fact& fact, const FactInput& input) {
  const State& state = reading.state();
  const auto add = [&](std::string name, ValueId id, auto trust_in) {
    const ValuePtr value = reading.readable(id);
    if (!value) {
      refuse("the fact {} is derived from {}, which has been forgotten; leave both out",
             in_quotes(input.key), in_quotes(name));
    }
    fact.trust = std::min(fact.trust, trust_in(*value));
    fact.derived_from.push_back({std::move(name), id});
  };
  if (input.derived_from.size() > kInputsMax) {
    refuse("the fact {} is derived from over {} others; name fewer", in_quotes(input.key),
           kInputsMax);
  }
  const auto attachment_here = [&](const AttachmentId& id) {
    const AttachmentPtr* own = state.attachments().find(id);
    return own != nullptr ? *own : attachment_values(reading.context(), id);
  };
  std::vector<MessageId> ids;
  for (const std::string_view name : input.derived_from) {
    if (const auto id = parse_message_id(name); id && !state.fact(name)) ids.push_back(*id);
  }
  std::unordered_map<MessageId, ValueId> messages;
  for (const auto& entry : state.find_messages(ids)) messages[entry.key.id] = entry.value.value;
  for (const std::string_view name : input.derived_from) {
    const auto id = parse_message_id(name);
    if (const Fact* source = state.fact(name)) {
      fact.pii = fact.pii || (source->pii && name != input.key);
      add(std::string(name), source->value, [&](const Value&) {
        const Moment now = reading.moment();
        return is_live(*source, now) ? trust_at(*source, now.time) : Trust::kUnverified;
      });
    } else if (id && messages.contains(*id)) {
      add(hex(*id), messages[*id], [](const Value& message) {
        return messages::is_from_model(json::View(message.bytes)) ? Trust::kInferred
                                                                  : Trust::kVerified;
      });
    } else if (const auto file = parse_attachment_id(name); file && attachment_here(*file)) {
      add(reference_to(*file), attachment_here(*file)->description,
          [](const Value&) { return Trust::kVerified; });
    } else {
      refuse("the fact {} is derived from {}, which is not a key, a message or an attachment here",
             in_quotes(input.key), in_quotes(name));
    }
  }
}

void set_condition(const FactSetting& setting, Fact& fact, const FactInput& input) {
  const std::string key(input.key);
  if (setting.policy.task(key) != nullptr) {
    refuse("{} holds the step of a task, so it can't have a `when`; leave that out",
           in_quotes(key));
  }
  const Fact* own = setting.draft.state().fact(key);
  if (own != nullptr && own->when == ValueId::kNone && is_live(*own, setting.reading.moment()) &&
      setting.reading.readable(own->value)) {
    refuse(
        "{} has a value with no condition here, which a patch would take from every reader; put "
        "the patch in a context that is inherited after this one, or unset the key first",
        in_quotes(key));
  }
  // Check the patch against its field now. The policy's usual checks see a patch only where its
  // condition holds, which is seldom the context that it is written to.
  const policy::Field* field = setting.policy.field(key);
  const json::View value(setting.reading.context().values().text(fact.value));
  if (const auto found = field != nullptr ? misfit(*field, value) : std::nullopt) {
    refuse("the policy refuses the patch {}: it must {}", in_quotes(key), found->demand);
  }
  const std::string what = "the condition of " + in_quotes(key);
  const std::string condition = checked_condition(input.when, what);
  std::string filtered = condition;
  setting.pii_filter.pass(filtered, what);
  if (filtered != condition) {
    refuse("{} holds personal data that the policy forgets; test something else", what);
  }
  fact.when = setting.draft.values().add(std::move(filtered));
}

}  // namespace

void set_source(Draft& draft, Fact& fact, std::string_view key, std::string_view source) {
  if (source.empty()) source = kDefaultSource;
  require_optional_name(source, "the source");
  const size_t colon = source.find(':');
  const std::optional<Authority> authority = authority_in(source);
  if (!authority) {
    refuse("the source {} of {} names no authority; start it with user:, api:, model: or web:",
           in_quotes(source), in_quotes(key));
  }
  fact.authority = *authority;
  fact.source =
      draft.values().share(colon == std::string_view::npos ? "" : source.substr(colon + 1));
}

void apply_policy(const policy::Policy& policy, std::string_view key, Fact& fact) {
  if (const policy::Field* field = policy.field(key)) {
    fact.layer = field->layer;
    fact.pii = fact.pii || field->pii;
  }
  // A kind that a later policy drops keeps the decay that it had.
  if (const auto kind = policy.kinds.find(fact.kind); kind != policy.kinds.end())
    fact.decay = kind->second;
  if (fact.layer == Layer::kKnowledge) fact.decay = {.base = fact.decay.base};
}

void confirm(Fact& fact) {
  fact.trust = Trust::kVerified;
  fact.confidence = 1;
  fact.overrides = true;
}

std::shared_ptr<Fact> make_fact(const FactSetting& setting, const FactInput& input) {
  Draft& draft = setting.draft;
  require_name(input.key, "a key");
  if (input.value.empty()) {
    refuse(R"(the fact {} has no value; write it like {{"value": "EUR"}})", in_quotes(input.key));
  }
  if (input.confidence && !(*input.confidence >= 0 && *input.confidence <= 1)) {
    refuse("the confidence of {} is {}; give a number from 0 to 1", in_quotes(input.key),
           *input.confidence);
  }
  const Fact fresh{.kind = std::string(kDefaultKind)};
  const Fact* existing = draft.state().fact(input.key);
  const Fact& kept = existing != nullptr ? *existing : fresh;

  const policy::Field* field = setting.policy.field(input.key);
  auto fact = std::make_shared<Fact>();
  bool flagged = false;
  const auto store = [&](std::string_view json, std::string_view part) {
    const std::string what = fmt::format("the {} of {}", part, in_quotes(input.key));
    std::string bytes = checked_json(json, what);
    flagged = setting.pii_filter.pass(bytes, what, input.key) || flagged;
    return draft.values().add(std::move(bytes));
  };
  fact->value = store(input.value, "value");
  if (!input.span.empty()) fact->span = store(input.span, "span");
  if (!input.when.empty()) set_condition(setting, *fact, input);

  fact->layer = input.layer.value_or(kept.layer);
  fact->kind =
      existing == nullptr && field != nullptr && !field->kind.empty() ? field->kind : kept.kind;
  if (!input.kind.empty()) fact->kind = known_kind(setting.policy, input.kind, input.key);
  fact->decay = kept.decay;
  fact->priority = input.priority.value_or(
      existing == nullptr && field != nullptr ? field->priority.value_or(0) : kept.priority);
  const auto current =
      setting.reading.lineage() ? setting.reading.find(std::string(input.key)) : std::nullopt;
  fact->pii = input.pii.value_or(kept.pii || (current && current->fact->pii)) || flagged;
  apply_policy(setting.policy, input.key, *fact);

  fact->turn = draft.moment().turn;
  set_times(*fact, input, field, draft.moment().time);
  // A step's deadline counts from `observed_at`, so a time in the future must not postpone it.
  if (setting.policy.task(input.key) != nullptr)
    fact->observed_at = std::min(fact->observed_at, draft.moment().time);
  set_source(draft, *fact, input.key, input.source);
  fact->confidence = input.confidence.value_or(1);
  fact->trust = input.trust.value_or(default_trust(fact->authority));
  if (fact->confidence < kConfidenceWithoutReview)
    fact->trust = std::min(fact->trust, Trust::kInferred);
  set_inputs(setting.reading, *fact, input);
  return fact;
}

std::vector<const FactInput*> in_order_of_derivation(std::span<const FactInput> inputs) {
  std::vector<const FactInput*> order;
  std::unordered_map<std::string_view, size_t> unmet;  // By key: inputs not yet in `order`.
  for (const FactInput& input : inputs) unmet[input.key] = 0;
  std::unordered_multimap<std::string_view, const FactInput*> waiting_for;
  for (const FactInput& input : inputs) {
    for (const std::string_view name : input.derived_from) {
      // A fact that names itself is derived from its previous version.
      if (name == input.key || !unmet.contains(name)) continue;
      waiting_for.emplace(name, &input);
      ++unmet[input.key];
    }
    if (unmet[input.key] == 0) order.push_back(&input);
  }
  for (size_t i = 0; i < order.size(); ++i) {
    for (auto [each, end] = waiting_for.equal_range(order[i]->key); each != end; ++each) {
      if (--unmet[each->second->key] == 0) order.push_back(each->second);
    }
  }
  for (const FactInput& input : inputs) {
    if (unmet[input.key] == 0) continue;
    refuse("the fact {} is derived from facts that are derived from one another; break the cycle",
           in_quotes(input.key));
  }
  return order;
}

}  // namespace ctxvc
