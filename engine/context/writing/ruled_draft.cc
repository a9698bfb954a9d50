#include "engine/context/writing/ruled_draft.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "engine/repository/history/attaching.h"
#include "engine/repository/objects/input.h"
#include "messages/call/request.h"
#include "messages/write/tools.h"

namespace ctxvc {
namespace {

using Verdict = Decision::Verdict;

bool is_retirement(const Fact& fact) { return fact.standing == Standing::kDeprecated; }

Decision::Side side_of(const Fact& fact) {
  return {is_retirement(fact) ? ValueId::kNone : fact.value, fact.authority, fact.source};
}

}  // namespace

RuledDraft::RuledDraft(Engine& engine, Context& context, std::string_view branch, Time now,
                       Writer writer)
    : engine_(engine), draft_(context, branch, now), writer_(writer) {}

Reading RuledDraft::reading_of(const State& state) const {
  if (const ValueId links = state.document(Document::kInherits); links != lineage_.first) {
    lineage_ = {links, Reading::current_lineage(engine_, context(), state, draft_.moment().time)};
  }
  return {engine_, context(), state, draft_.moment(), lineage_.second};
}

const policy::Policy& RuledDraft::policy() {
  if (!policy_) policy_ = reading().policy();
  return *policy_;
}

PiiFilter& RuledDraft::pii_filter() {
  return pii_filter_ ? *pii_filter_ : pii_filter_.emplace(context(), policy());
}

MessageId RuledDraft::append(std::string_view message, std::string_view what) {
  return append_checked(checked_message(message, what), what);
}

MessageId RuledDraft::append_checked(std::string message, std::string_view what) {
  return draft_.append(to_store(std::move(message), what));
}

void RuledDraft::replace(const MessageKey& key, std::string_view message, std::string_view what) {
  draft_.replace(key, to_store(checked_message(message, what), what));
}

std::string RuledDraft::to_store(std::string message, std::string_view what) {
  const size_t size = message.size();
  message = with_placeholders(draft_, std::move(message), what);
  has_extracted_ = has_extracted_ || message.size() != size;
  pii_filter().pass(message, what);
  return message;
}

void RuledDraft::set_request_document(Document document, std::string_view json) {
  const std::string what = fmt::format("`{}`", name_of(document));
  std::string stored = checked_json(json, what);
  if (document == Document::kTools) {
    messages::read_tools(json::View(stored));
  } else if (const json::View given(stored); !given.is_object()) {
    refuse("`settings` is {}; give an object, such as {{\"model\": \"...\"}}",
           describe(given.type()));
  } else {
    for (const auto& [key, value] : given.members()) {
      if (messages::is_part_of_prompt(key)) {
        refuse("`settings` has {}, which the prompt gives; commit it as messages or as `tools`",
               in_quotes(key));
      }
    }
  }
  if (const std::string key = messages::find_credential(json::View(stored)); !key.empty()) {
    refuse("{} has {}, which would stay in the history; keep credentials in your client", what,
           in_quotes(key));
  }
  if (stored == "[]" || stored == "{}") stored.clear();
  pii_filter().pass(stored, what);
  if (stored == context().values().text(draft_.state().document(document))) return;
  draft_.apply(DocumentChange{document, draft_.values().add(std::move(stored))});
}

std::shared_ptr<Fact> RuledDraft::make(const FactInput& input) {
  return make_fact({draft_, reading(), policy(), pii_filter()}, input);
}

bool RuledDraft::same_value(const Fact& a, const Fact& b) const {
  Values& values = context().values();
  return is_retirement(a) == is_retirement(b) && values.text(a.when) == values.text(b.when) &&
         json::equivalent(json::View(values.text(a.value)), json::View(values.text(b.value)));
}

bool RuledDraft::is_critical(const std::string& key) {
  const policy::Field* field = policy().field(key);
  return field != nullptr && field->critical;
}

// A model may forget a user's fact, since that can be undone. While the erasure is pending, the
// model must not write the key either, because restoring the fact would not undo that write.
bool RuledDraft::outranked_by_hidden(const std::string& key, const FactPtr& offered) {
  const Fact* hidden = draft_.state().fact(key);
  if (offered->authority >= Authority::kApi || hidden == nullptr ||
      hidden->authority <= offered->authority || !is_live(*hidden, draft_.moment()) ||
      std::ranges::none_of(
          context().values().pending_erasures(),
          [&](const PendingErasure& pending) { return pending.covers(hidden->value); })) {
    return false;
  }
  return !apply_ruling(
      key, *hidden, offered,
      arbitrate({.current = *hidden, .offered = *offered, .forced = writer_.forces}));
}

bool RuledDraft::arbitrate_offer(const std::string& key, const FactPtr& offered,
                                 bool offered_is_later) {
  const Reading now = reading();
  // A removal is arbitrated against the context's own fact, even if an inherited one wins the key.
  const FactPtr* own = is_retirement(*offered) ? draft_.state().facts().find(key) : nullptr;
  if (own != nullptr && !is_live(**own, now.moment())) return true;
  const std::optional<FactView> current = own != nullptr ? now.view(key, *own) : now.live_fact(key);
  if (!current) return !outranked_by_hidden(key, offered);
  Fact held = *current->fact;
  // The journal can't refer to another context's values.
  if (!current->inherited_from.empty()) held.value = held.source = ValueId::kNone;
  const bool critical = is_critical(key);
  const bool is_older = offered->observed_at_given && held.observed_at_given &&
                        offered->observed_at < held.observed_at;
  const bool same_source = current->source == source_of(context().values(), *offered);
  if (same_source && !is_older) return offered_is_later;
  const bool same_reach = !current->inherited_from.empty() ||
                          bytes_of(current->when) == context().values().text(offered->when);
  if (!is_retirement(*offered) && same_reach &&
      json::equivalent(json::View(current->value->bytes),
                       json::View(context().values().text(offered->value)))) {
    // The offer repeats the current value. A weaker source must not take the key over by agreeing,
    // or it could then change the value unopposed.
    return critical || is_older ? offered->authority > held.authority
                                : offered->authority >= held.authority;
  }
  return apply_ruling(
      key, held, offered,
      arbitrate({held, *offered, critical && !same_source, writer_.forces, offered_is_later}));
}

bool RuledDraft::apply_ruling(const std::string& key, const Fact& current, const FactPtr& offered,
                              Ruling ruling) {
  Decision decision{key, side_of(current), side_of(*offered), ruling.verdict, ruling.ground};
  if (decision.offered.value != ValueId::kNone) {
    for (const Input& input : offered->derived_from) decision.offered_inputs.push_back(input.value);
  }
  journal_.decisions.push_back(std::move(decision));

  if (ruling.verdict == Verdict::kHeld) add_claim(key, offered);
  return ruling.verdict == Verdict::kReplaced;
}

// Stores the offer as the key's claim. A key has only one claim, so the stronger is kept. The
// journal records them all.
void RuledDraft::add_claim(const std::string& key, const FactPtr& offered) {
  if (const FactPtr claim = reading().waiting_claim(key)) {
    const bool repeats = same_value(*claim, *offered) && claim->authority == offered->authority;
    if (repeats || arbitrate({*claim, *offered}).verdict == Verdict::kKept) return;
  }
  draft_.apply(ClaimChange{key, offered});
}

void RuledDraft::offer(const FactInput& input) {
  const std::string key(input.key);
  std::shared_ptr<Fact> fact = make(input);
  // A new value keeps the old fact's `overrides` flag. Otherwise an inherited fact could win again.
  const Fact* own = draft_.state().fact(key);
  const bool succeeds_an_override =
      own != nullptr && own->overrides && is_live(*own, draft_.moment()) && reading().lineage();
  fact->overrides = writer_.forces || succeeds_an_override;
  // If an input lost its dispute in this same write, the fact was derived from the value that was
  // offered, not from the one that won.
  for (Input& source : fact->derived_from) {
    const auto lost = lost_.find(source.name);
    if (lost == lost_.end()) continue;
    source.value = lost->second->value;
    fact->trust = std::min({fact->trust, lost->second->trust, Trust::kInferred});
  }
  const size_t changes = draft_.changes().size();
  const size_t decisions = journal_.decisions.size();
  if (!arbitrate_offer(key, fact)) {
    // Withdraw the values that nothing will refer to. If they were stored, a `forget` of the key
    // could not find them.
    if (draft_.changes().size() == changes) {
      for (const ValueId part : {fact->span, fact->when}) draft_.values().withdraw(part);
    }
    if (journal_.decisions.size() > decisions) {
      lost_.emplace(key, std::move(fact));
      return;
    }
    draft_.values().withdraw(fact->value);
    // Any source may point out that a value is personal.
    if (const Fact* agreed = draft_.state().fact(key); agreed && fact->pii && !agreed->pii) {
      auto marked = std::make_shared<Fact>(*agreed);
      marked->pii = true;
      draft_.apply(FactChange{key, std::move(marked)});
    }
    return;
  }
  if (const FactPtr* claim = draft_.state().claims().find(key);
      claim && same_value(**claim, *fact)) {
    draft_.apply(ClaimChange{key, nullptr});
  }
  draft_.apply(FactChange{key, std::move(fact)});
}

// The offer that represents a removal: a deprecated copy of the key's own fact, with the remover's
// source.
FactPtr RuledDraft::retirement(const std::string& key, std::string_view source) {
  auto fact = std::make_shared<Fact>(*draft_.state().fact(key));
  fact->standing = Standing::kDeprecated;
  fact->observed_at_given = false;
  set_source(draft_, *fact, key, source);
  return fact;
}

void RuledDraft::offer_removal(const std::string& key, std::string_view source) {
  if (arbitrate_offer(key, retirement(key, source))) draft_.apply(FactChange{key, nullptr});
}

void RuledDraft::offer_deprecation(const std::string& key, std::string_view source) {
  if (!arbitrate_offer(key, retirement(key, source))) return;
  auto fact = std::make_shared<Fact>(*draft_.state().fact(key));
  fact->standing = Standing::kDeprecated;
  draft_.apply(FactChange{key, std::move(fact)});
}

void RuledDraft::settle(const std::string& key, FactPtr fact, const Fact& disputed,
                        Verdict verdict) {
  const Fact* current = draft_.state().fact(key);
  journal_.decisions.push_back({key, side_of(current != nullptr ? *current : disputed),
                                side_of(disputed), verdict, Decision::Ground::kResolved});
  if (draft_.state().claims().find(key) != nullptr) draft_.apply(ClaimChange{key, nullptr});
  if (fact) draft_.apply(FactChange{key, std::move(fact)});
}

std::vector<std::string> RuledDraft::written_keys() const {
  std::vector<std::string> keys;
  for (const Change& change : draft_.changes()) {
    if (const auto* fact = std::get_if<FactChange>(&change)) keys.push_back(fact->key);
  }
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

void RuledDraft::enter_steps() {
  if (draft_.changes().empty() || policy().tasks.empty()) return;
  const std::vector<std::string> written = written_keys();
  const auto is_written = [&](const std::string& key) {
    return std::ranges::binary_search(written, key);
  };
  const Reading before = reading_of(draft_.before());
  for (const policy::Task& task : policy().tasks) {
    const std::optional<FactView> now =
        is_written(task.key) ? reading().live_fact(task.key) : std::nullopt;
    const policy::Step* step = now ? task.step(json::View(now->value->bytes)) : nullptr;
    if (step == nullptr) continue;
    if (const auto was = before.live_fact(task.key);
        was && task.step(json::View(was->value->bytes)) == step) {
      // Writing the same step again must not postpone its deadline.
      auto unmoved = std::make_shared<Fact>(*now->fact);
      unmoved->observed_at = was->fact->observed_at;
      if (step->deadline) draft_.apply(FactChange{task.key, std::move(unmoved)});
      continue;
    }
    // The policy demands these changes, so they win as if forced. They are still journalled, and a
    // change to a critical field still waits for a person.
    const bool forces = std::exchange(writer_.forces, true);
    for (const auto& [key, value] : step->set) {
      if (!is_written(key)) offer({.key = key, .value = value, .source = now->source});
    }
    for (const std::string& key : step->drop) {
      if (!is_written(key) && draft_.state().fact(key)) offer_removal(key, now->source);
    }
    writer_.forces = forces;
  }
}

}  // namespace ctxvc
