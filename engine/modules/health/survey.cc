#include "engine/modules/health/survey.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "engine/context/policy/judge.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/history/revoked_links.h"
#include "engine/repository/objects/input.h"

namespace ctxvc::health {
namespace {

constexpr uint64_t kStepsMax = 2'000'000;
constexpr size_t kAncestorsKeptMax = 64;
constexpr size_t kAncestorBytesMax = size_t{32} << 20;
constexpr uint64_t kJournalSerials = 10'000;

// A stable random key for sampling: the second half of an id is random.
uint64_t lot_of(const ContextId& id) { return Decoder(id.view().substr(8)).fixed(); }

template <typename Visit>
void for_each_live(Context& context, const State& state, Moment moment, Visit visit) {
  for (const auto& [key, fact] : state.facts()) {
    if (!is_live(*fact, moment)) continue;
    if (context.epoch() == 0 || context.values().readable(fact->value)) visit(*fact);
  }
}

void add_age(Mean& age, const Fact& fact, Time now) {
  if (fact.layer != Layer::kKnowledge) return;
  age.add(std::max(std::chrono::duration<double>(now - fact.observed_at).count(), 0.0));
}

Mean required_in(const Reading& reading) {
  PolicyPtr policy;
  try {
    policy = reading.policy();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    return {};  // An erasure has cut the policy so that it no longer parses.
  }
  Mean present;
  const policy::Facts facts = reading.facts();
  for (const policy::Field& field : policy->fields) {
    if (is_required(field, facts)) present.add_if(facts(field.key).has_value());
  }
  return present;
}

Mean settled_in(const Reading& reading) {
  uint64_t waiting = 0;
  for (const auto& [key, claim] : reading.state().claims())
    waiting += raw(reading.waiting_claim(key) != nullptr);
  uint64_t conflicts = 0;
  const Serial last = reading.context().last_serial();
  read_journal(reading.context(), Serial{raw(last) - std::min(raw(last), kJournalSerials)}, last,
               [&](const JournalEntry& entry) {
                 for (const Decision& decision : entry.decisions)
                   conflicts += raw(decision.ground != Decision::Ground::kResolved);
                 return true;
               });
  conflicts = std::max(conflicts, waiting);
  return {static_cast<double>(conflicts - waiting), conflicts};
}

}  // namespace

Chosen choose(Engine& engine, Scope scope, size_t count_max) {
  if (!scope.context.empty()) {
    if (!scope.prefix.empty()) refuse("give a context or a prefix, not both");
    return {{engine.repository.open(scope.context)->id()}, 1};
  }
  require_optional_name(scope.prefix, "the prefix");
  Chosen chosen;
  std::vector<ContextId>& heap = chosen.some;
  engine.repository.names().for_each(scope.prefix, [&](const Names::Entry& entry) {
    ++chosen.total;
    heap.push_back(entry.id);
    std::ranges::push_heap(heap, {}, lot_of);
    if (heap.size() <= count_max) return;
    std::ranges::pop_heap(heap, {}, lot_of);
    heap.pop_back();
  });
  std::ranges::sort_heap(heap, {}, lot_of);
  return chosen;
}

bool Survey::is_spent() const { return steps_ > kStepsMax; }

std::shared_ptr<Context> Survey::load(const ContextId& id) const {
  std::shared_ptr<Context> view = engine_.repository.view(id);
  return view && now_ < view->lease().expires_at() ? view : nullptr;
}

bool Survey::visit(const ContextId& id, const std::function<void(Context&)>& look) {
  try {
    if (const auto view = load(id)) look(*view);
    return true;
  } catch (const ConcurrentChange&) {
    return false;  // A retry would count part of the context twice.
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    return false;
  }
}

VersionPtr Survey::version(Context& view, Serial serial) {
  VersionPtr version = view.version(serial);
  steps_ += version->commit->replay_cost + version->state.size();
  return version;
}

LineagePtr Survey::lineage(Context& view, std::vector<Link> links, std::vector<Pin> pins) {
  if (links.empty() && pins.empty()) return nullptr;
  size_t bytes = 0;
  for (const auto& [id, kept] : ancestors_) bytes += kept ? kept->memory_bytes() : 0;
  if (ancestors_.size() > kAncestorsKeptMax || (ancestors_.size() > 1 && bytes > kAncestorBytesMax))
    ancestors_.clear();
  const auto open_view = [&](const ContextId& id) {
    const auto [place, is_new] = ancestors_.try_emplace(id);
    if (is_new) place->second = load(id);
    if (is_new && place->second) steps_ += raw(place->second->last_serial());
    return place->second;
  };
  return std::make_shared<Lineage>(
      Lineage::of_views(engine_, view, std::move(links), std::move(pins), now_, open_view));
}

Mean Survey::age_in(const Ancestor& ancestor) {
  const Version& version = *ancestor.version;
  const auto [place, is_new] = ages_.try_emplace({ancestor.id, version.commit->serial});
  Mean& age = place->second;
  if (!is_new) return age;
  ancestor.borrow([&](Context& it) {
    for_each_live(it, version.state, {version.commit->turn, now_},
                  [&](const Fact& fact) { add_age(age, fact, now_); });
  });
  return age;
}

Means Survey::measure(Context& view, VersionPtr at_hand) {
  Means means;
  const Ref* main = view.find_ref(kMainBranch, now_);
  if (main == nullptr) return means;
  const VersionPtr head = at_hand && at_hand->commit->serial == main->head
                              ? std::move(at_hand)
                              : version(view, main->head);
  const Reading reading(engine_, view, head, now_,
                        lineage(view, unrevoked_links_of(view, head->state), {}));
  for_each_live(view, head->state, reading.moment(), [&](const Fact& fact) {
    means[kVerified].add_if(trust_at(fact, now_) == Trust::kVerified);
    add_age(means[kAge], fact, now_);
  });
  for (const Ancestor& ancestor : reading.ancestors()) means[kAge] += age_in(ancestor);
  means[kRequired] = required_in(reading);
  means[kSettled] = settled_in(reading);
  return means;
}

std::optional<Means> Survey::measure_active(const ContextId& id, std::string_view name) {
  VersionPtr at_hand;
  if (const auto locked = engine_.repository.try_lock(name, Duration::zero());
      locked && *locked && (*locked)->id() == id) {
    if (const Ref* main = (*locked)->find_ref(kMainBranch, now_))
      at_hand = (*locked)->versions().find(main->head);
  }
  const std::shared_ptr<Context> view = load(id);
  return view ? std::optional(measure(*view, std::move(at_hand))) : std::nullopt;
}

}  // namespace ctxvc::health
