#include "engine/modules/rollouts/circuits.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace ctxvc::rollouts {
namespace {

using Kind = CircuitId::Kind;

constexpr size_t kCircuitsMax = 2048;
constexpr size_t kCircuitHoldersMax = 256;
constexpr Duration kIdleMax = std::chrono::days(7);

}  // namespace

void Circuits::Circuit::note_if_good() {
  // A run of green validations can span commits, so a branch that moves too often for any one
  // commit to have enough samples can still be found good.
  const bool did_well = has_been_too_red ? green_run >= std::max(rules.min_samples, samples / 2)
                                         : std::max(samples, green_run) >= rules.min_samples;
  if (did_well) good = current;
}

// Evicts the least useful circuits. Most are for links to one user's profile, which have only one
// reader. A quarter are evicted at once, so that this rarely runs.
void Circuits::make_room() {
  std::vector<std::tuple<bool, bool, Time, CircuitId>> ranked;
  ranked.reserve(circuits_.size());
  for (const auto& [id, circuit] : circuits_)
    ranked.emplace_back(circuit.is_open, circuit.has_more_readers, circuit.last_seen, id);
  std::ranges::sort(ranked);
  for (size_t i = 0; i < ranked.size() / 4; ++i) circuits_.erase(std::get<CircuitId>(ranked[i]));
}

void Circuits::add(const CircuitId& id, const policy::Breaker* given, const Sample& sample) {
  const MutexLock lock(mutex_);
  if (circuits_.size() >= kCircuitsMax && !circuits_.contains(id)) make_room();
  const auto [place, is_new] = circuits_.try_emplace(id);
  Circuit& circuit = place->second;
  if (is_new) circuit.first_reader = sample.reader;
  circuit.has_more_readers |= circuit.first_reader != sample.reader;
  if (given != nullptr)
    circuit.rules = {given->red_percent, given->span, given->min_samples, given->min_contexts};
  const policy::Breaker& rules = circuit.rules;

  if (circuit.current.commit != sample.commit || circuit.current.rev != sample.rev) {
    circuit.has_been_too_red |= circuit.window.is_over(rules, circuit.last_seen);
    circuit.note_if_good();
    circuit.current = {std::string(sample.rev), sample.commit};
    circuit.current_since = sample.time;
    circuit.samples = 0;
    circuit.has_been_too_red = false;
  }
  circuit.last_seen = sample.time;
  ++circuit.samples;
  circuit.green_run = sample.is_red ? 0 : circuit.green_run + 1;
  circuit.window.add(rules, sample.reader, sample.is_red, sample.time);
  circuit.shares.add(sample.name, sample.is_red);
  // A canary is withdrawn from every holder that is on it. Any other link is pinned back only in
  // the holders whose validations were red.
  const bool is_hit = sample.is_red || (id.kind == Kind::kCanary && circuit.window.over_since());
  if (is_hit && circuit.holders.size() < kCircuitHoldersMax) circuit.holders.insert(sample.holder);
}

bool Circuits::is_open(const CircuitId& id) {
  const MutexLock lock(mutex_);
  const auto found = circuits_.find(id);
  return found != circuits_.end() && found->second.is_open;
}

std::vector<CircuitId> Circuits::review(Time now) {
  const MutexLock lock(mutex_);
  std::erase_if(circuits_, [&](const auto& it) { return it.second.last_seen + kIdleMax < now; });
  std::vector<CircuitId> due;
  for (auto& [id, circuit] : circuits_) {
    if (!circuit.window.is_over(circuit.rules, now)) {
      circuit.is_open = false;
      circuit.holders.clear();
      circuit.shares.clear();
      if (circuit.current_since + circuit.rules.span <= now) circuit.note_if_good();
      continue;
    }
    circuit.has_been_too_red = true;
    if (circuit.is_open ? id.kind != Kind::kPolicy && !circuit.holders.empty()
                        : circuit.window.is_due(circuit.rules, now)) {
      due.push_back(id);
    }
  }
  return due;
}

std::optional<Circuits::Trip> Circuits::trip(const CircuitId& id, Time now,
                                             std::span<const std::string> scopes,
                                             const std::optional<std::string>& audience) {
  const MutexLock lock(mutex_);
  const auto found = circuits_.find(id);
  if (found == circuits_.end()) return std::nullopt;
  Circuit& circuit = found->second;
  if (!circuit.window.is_over(circuit.rules, now)) return std::nullopt;
  // Check an open circuit too. Otherwise one tenant's red validations would withdraw the canary
  // from each reader that comes later.
  if (circuit.shares.is_the_doing_of_one(scopes, circuit.rules.red_percent, audience)) {
    circuit.window = {};
    circuit.shares.clear();
    return std::nullopt;
  }
  return Trip{id,
              std::exchange(circuit.holders, {}),
              circuit.current,
              circuit.good,
              *circuit.window.over_since() - circuit.rules.span,
              !circuit.is_open};
}

void Circuits::open(const Trip& trip) {
  const MutexLock lock(mutex_);
  const auto found = circuits_.find(trip.id);
  if (found == circuits_.end() || !trip.is_new) return;
  Circuit& tripped = found->second;
  const std::set<ContextId> helped = tripped.window.red_readers();
  const auto is_helped = [&](const ContextId& reader) { return helped.contains(reader); };
  for (auto& [id, other] : circuits_) {
    if (trip.id.kind == Kind::kPolicy || id == trip.id || other.is_open) continue;
    if (std::ranges::any_of(other.window.red_readers(), is_helped)) other.window = {};
  }
  // A shared holder's one commit has fixed the link for all readers, so its circuit is reset rather
  // than left open.
  tripped.is_open = trip.id.kind == Kind::kPolicy || trip.id.scope == ContextId();
  if (!tripped.is_open) tripped.window = {};
}

void Circuits::postpone(const CircuitId& id) {
  const MutexLock lock(mutex_);
  const auto found = circuits_.find(id);
  if (found != circuits_.end() && !found->second.is_open) found->second.window = {};
}

}  // namespace ctxvc::rollouts
