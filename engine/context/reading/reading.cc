#include "engine/context/reading/reading.h"

#include <algorithm>

#include "base/bytes.h"
#include "engine/context/reading/patch.h"

namespace ctxvc {
namespace {

Revision revision_of_page(Context& context, Serial serial, Time time) {
  CommitPtr commit = context.commits().find(serial);
  if (!commit)
    fail(ErrorCode::kNotFound, "the commit of this page has been collected; read it again");
  const bool is_branch = time != commit->time;
  return {std::move(commit), time, is_branch};
}

std::optional<FactView> view_in(Values& values, const std::string& key, const Reading::Found& found,
                                Time time) {
  const Fact& fact = *found.fact;
  ValuePtr value = values.readable(fact.value);
  if (!value) return std::nullopt;
  return FactView{.key = key,
                  .fact = found.fact,
                  .value = std::move(value),
                  .span = values.readable(fact.span),
                  .when = values.readable(fact.when),
                  .source = source_of(values, fact),
                  .weight = found.weight,
                  .trust = trust_at(fact, time),
                  .inherited_from = found.from != nullptr ? found.from->name : ""};
}

const State& state_of(const Reading& reading, const ContextId& ancestor, const State& otherwise) {
  const auto found = std::ranges::find(reading.ancestors(), ancestor, &Ancestor::id);
  return found != reading.ancestors().end() ? found->version->state : otherwise;
}

// Null if the patch can apply nowhere.
std::shared_ptr<const policy::Condition> condition_of(const Fact& patch, const Ancestor& holder) {
  std::shared_ptr<const policy::Condition> condition;
  holder.borrow([&](Context& it) { condition = condition_at(it.values(), patch.when); });
  return condition;
}

// Adds to `patches` the inherited patches whose conditions test any of `keys`, which are sorted.
void add_patches_on(std::span<const std::string> keys, const Reading& reading,
                    std::vector<std::string>& patches) {
  const auto is_among = [&](const std::string& key) {
    return std::ranges::binary_search(keys, key);
  };
  for (const Ancestor& ancestor : reading.ancestors()) {
    for (const auto& [key, patch] : ancestor.version->state.conditional_facts()) {
      if (patch->standing != Standing::kLive) continue;
      const auto condition = condition_of(*patch, ancestor);
      if (condition && std::ranges::any_of(condition->keys(), is_among)) patches.push_back(key);
    }
  }
}

void sort_distinct(std::vector<std::string>& keys) {
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
}

}  // namespace

size_t FactView::size_bytes() const {
  size_t bytes = key.size() + value->bytes.size() + source.size() + bytes_of(span).size() +
                 bytes_of(when).size();
  for (const Input& input : fact->derived_from) bytes += input.name.size() + sizeof(Input);
  return bytes + fact->kind.size() + inherited_from.size();
}

Reading::Reading(Engine& engine, Context& context, State state, Moment moment, LineagePtr lineage)
    : engine_(engine),
      context_(context),
      state_(std::move(state)),
      moment_(moment),
      lineage_(std::move(lineage)) {}

Reading::Reading(Engine& engine, Context& context, VersionPtr version, Time time,
                 LineagePtr lineage)
    : Reading(engine, context, version->state, {version->commit->turn, time}, std::move(lineage)) {
  version_ = std::move(version);
}

Reading::Reading(Engine& engine, Context& context, const Revision& revision)
    : Reading(engine, context, context.version(revision.commit->serial), revision.time, nullptr) {
  if (revision.is_branch) {
    lineage_ = current_lineage(engine, context, state_, revision.time);
  } else if (state_.document(Document::kInherits) != ValueId::kNone) {
    lineage_ =
        std::make_shared<Lineage>(Lineage::pinned(engine, context, pins_of(context, state_)));
  }
}

Reading::Reading(Engine& engine, Context& context, uint64_t serial, uint64_t time)
    : Reading(engine, context, revision_of_page(context, Serial{serial}, Time(Duration(time)))) {}

LineagePtr Reading::current_lineage(Engine& engine, Context& context, const State& state,
                                    Time now) {
  if (state.document(Document::kInherits) == ValueId::kNone) return nullptr;
  return std::make_shared<Lineage>(Lineage::current(engine, context, state, now));
}

std::vector<uint64_t> Reading::position() const {
  return {raw(commit().serial), raw(moment_.time.time_since_epoch().count())};
}

std::span<const Ancestor> Reading::ancestors() const {
  return lineage_ ? std::span(lineage_->ancestors) : std::span<const Ancestor>();
}

uint64_t Reading::epoch() const {
  if (!lineage_) return context_.epoch();
  Encoder all;
  all.number(context_.epoch()).bytes(lineage_->encode_pins());
  for (const Ancestor& ancestor : ancestors()) all.number(ancestor.epoch);
  // Keep 52 bits, so that a JavaScript number holds the result exactly.
  return Decoder(sha256({all.take()}).view()).fixed() >> 12;
}

Reading::Found Reading::judged(const FactPtr& fact, const Ancestor* from) const {
  if (from == nullptr) {
    return {fact, from, standing_at(*fact, moment_), weight_at(*fact, moment_.turn)};
  }
  // An inherited fact doesn't decay with the child's turns, but does expire by the reading's time.
  const Moment there{from->version->commit->turn, moment_.time};
  return {fact, from, standing_at(*fact, there), fact->decay.base};
}

std::optional<Reading::Found> Reading::stored(const std::string& key, const Ancestor* from) const {
  const FactPtr* fact = (from != nullptr ? from->version->state : state_).facts().find(key);
  if (fact == nullptr) return std::nullopt;
  // An epoch of zero means that nothing was ever forgotten there, so the value need not be read.
  bool present = (from != nullptr ? from->epoch : context_.epoch()) == 0;
  const auto look = [&](Context& it) { present = it.values().readable((*fact)->value) != nullptr; };
  if (!present) from != nullptr ? from->borrow(look) : look(context_);
  return present ? std::optional(judged(*fact, from)) : std::nullopt;
}

std::optional<Reading::Found> Reading::candidate(const std::string& key, const Ancestor* from,
                                                 Patches patches) const {
  std::optional<Found> found = stored(key, from);
  if (!found || found->fact->when == ValueId::kNone) return found;
  if (patches == Patches::kListed && from == nullptr) return found;
  if (patches == Patches::kNone || found->standing != Standing::kLive) return std::nullopt;
  const auto condition = from != nullptr ? condition_of(*found->fact, *from)
                                         : condition_at(context_.values(), found->fact->when);
  return condition && condition->holds(facts(Patches::kNone)) ? found : std::nullopt;
}

std::optional<Reading::Found> Reading::find(const std::string& key, Patches patches) const {
  const auto winner = [&](const std::string& name, std::optional<Found> best) {
    for (const Ancestor& ancestor : ancestors()) {
      std::optional<Found> other = candidate(name, &ancestor, patches);
      if (!other || (best && other->standing != Standing::kLive)) continue;
      if (!best || best->standing != Standing::kLive ||
          (!best->fact->overrides && other->fact->authority > best->fact->authority)) {
        best = std::move(other);
      }
    }
    return best;
  };
  const auto is_overridden = [&](const Input& input) {
    const auto found = winner(input.name, candidate(input.name, nullptr, patches));
    return found && found->from != nullptr;
  };
  std::optional<Found> own = candidate(key, nullptr, patches);
  const auto depends_on_own_inputs = [&](const ContextHooks* hooks) {
    return hooks->depends_on_own_inputs(context_.values(), *own->fact);
  };
  // An ancestor can override one of the fact's inputs without any commit in this context, so that
  // is checked on each read.
  if (lineage_ && own && own->standing == Standing::kLive && !own->fact->derived_from.empty() &&
      std::ranges::any_of(engine_.hooks, depends_on_own_inputs) &&
      std::ranges::any_of(own->fact->derived_from, is_overridden)) {
    own->standing = Standing::kExpired;
  }
  return winner(key, std::move(own));
}

std::optional<FactView> Reading::view(const std::string& key, const Found& found) const {
  if (found.from == nullptr) return view_in(context_.values(), key, found, moment_.time);
  std::optional<FactView> view;
  found.from->borrow([&](Context& it) { view = view_in(it.values(), key, found, moment_.time); });
  return view;
}

std::optional<FactView> Reading::view(const std::string& key, const FactPtr& fact) const {
  return view(key,
              Found{fact, nullptr, standing_at(*fact, moment_), weight_at(*fact, moment_.turn)});
}

std::optional<FactView> Reading::live_fact(const std::string& key, Patches patches) const {
  const std::optional<Found> found = find(key, patches);
  return found && found->standing == Standing::kLive ? view(key, *found) : std::nullopt;
}

void Reading::fail_as_not_live(const std::string& key) const {
  const std::optional<Found> found = find(key);
  if (!found && state_.fact(key) == nullptr) {
    fail(ErrorCode::kNotFound, "context {} has no fact {}; `show` lists its facts",
         in_quotes(context_.name()), in_quotes(key));
  }
  if (found && found->from != nullptr && found->standing == Standing::kLive) {
    fail(ErrorCode::kNotFound, "the fact {} is inherited from {}; change it there, or set it here",
         in_quotes(key), in_quotes(found->from->name));
  }
  fail(ErrorCode::kNotFound, "the fact {} of context {} is not live: it is {}", in_quotes(key),
       in_quotes(context_.name()), found ? name_of(found->standing) : "forgotten");
}

policy::Facts Reading::facts(Patches patches) const {
  return [this, patches](const std::string& key) -> std::optional<policy::LiveFact> {
    const std::optional<FactView> view = live_fact(key, patches);
    if (!view) return std::nullopt;
    // Only inherited values need to be kept alive. The context's own stay in its cache while its
    // lock is held.
    if (!view->inherited_from.empty()) borrowed_.push_back(view->value);
    return policy::LiveFact{json::View(view->value->bytes), view->fact->authority, view->trust,
                            view->fact->observed_at, view->fact->pii};
  };
}

FactPtr Reading::waiting_claim(const std::string& key) const {
  const FactPtr* claim = state_.claims().find(key);
  const bool waits =
      claim != nullptr && moment_.time < (*claim)->valid_until && readable((*claim)->value);
  return waits ? *claim : nullptr;
}

std::pair<std::string_view, ContextId> Reading::find_policy() const {
  if (const ValueId own = state_.document(Document::kPolicy); own != ValueId::kNone) {
    return {context_.values().text(own), context_.id()};
  }
  for (const Ancestor& ancestor : ancestors()) {
    const ValueId id = ancestor.version->state.document(Document::kPolicy);
    ValuePtr text;
    if (id != ValueId::kNone)
      ancestor.borrow([&](Context& it) { text = it.values().readable(id); });
    if (text) return {borrowed_.emplace_back(std::move(text))->bytes, ancestor.id};
  }
  return {};
}

PolicyPtr Reading::policy() const {
  const auto [text, holder] = find_policy();
  return engine_.policies.get(
      text, "the policy, from which text has been forgotten and which must be set again", holder);
}

std::string source_of(Values& values, Authority authority, ValueId id) {
  const std::string_view text = values.text(id);
  return std::string(name_of(authority)).append(text.empty() ? "" : ":").append(text);
}

std::vector<std::string> keys_to_compare(const Reading& a, const Reading& b) {
  std::vector<std::string> keys;
  const auto add_differences = [&](const State& one, const State& other) {
    State::Facts::diff(one.facts(), other.facts(),
                       [&](const std::string& key, const FactPtr* before, const FactPtr* after) {
                         if (!before || !after || **before != **after) keys.push_back(key);
                       });
  };
  const std::pair<Time, Time> span =
      std::minmax({a.commit().time, b.commit().time, a.moment().time, b.moment().time});
  const auto add_aged = [&](const State& state, Moment moment) {
    std::ranges::move(state.lapsed_by(moment), std::back_inserter(keys));
    std::ranges::move(state.doubted_between(span.first, span.second), std::back_inserter(keys));
  };

  add_differences(a.state(), b.state());
  // Which of several ancestors wins depends on their order, so if that changed, any key may have.
  const bool same_order =
      std::ranges::equal(a.ancestors(), b.ancestors(), {}, &Ancestor::id, &Ancestor::id);
  const State nothing;
  for (const auto& [side, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    add_aged(side->state(), side->moment());
    for (const Ancestor& ancestor : side->ancestors()) {
      const Version& version = *ancestor.version;
      add_differences(version.state, same_order ? state_of(*other, ancestor.id, nothing) : nothing);
      add_aged(version.state, {version.commit->turn, side->moment().time});
    }
  }
  sort_distinct(keys);
  if (keys.empty()) return keys;
  std::vector<std::string> patches;
  for (const Reading* side : {&a, &b}) add_patches_on(keys, *side, patches);
  if (patches.empty()) return keys;
  std::ranges::move(patches, std::back_inserter(keys));
  sort_distinct(keys);
  return keys;
}

}  // namespace ctxvc
