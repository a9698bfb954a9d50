#include "engine/modules/rollouts/counts.h"

#include <algorithm>

#include "base/error.h"
#include "engine/context/reading/lineage.h"

namespace ctxvc::rollouts {
namespace {

constexpr size_t kHoldersMax = 64;
constexpr size_t kUnsavedMax = 4096;
constexpr int kTriesMax = 16;

Counters::Key key_of(const RolloutId& id) {
  return {id.parent, Encoder().bytes(id.scope.view()).fixed(id.tag).take()};
}

// Pointers to the counters, in the order in which the row stores them.
template <typename AnyCounts>
auto numbers_of(AnyCounts& counts) {
  auto& a = counts.stable;
  auto& b = counts.canary;
  return std::array{
      &a.accepted,      &a.refused,         &a.validations, &a.red, &a.successes, &a.failures,
      &b.accepted,      &b.refused,         &b.validations, &b.red, &b.successes, &b.failures,
      &counts.shadowed, &counts.differences};
}

std::string encode(const Counts& counts) {
  Encoder out;
  out.time(counts.since);
  for (const uint64_t* number : numbers_of(counts)) out.number(*number);
  out.number(counts.holders.size());
  for (const ContextId& holder : counts.holders) out.bytes(holder.view());
  return out.take();
}

Counts decode(const std::optional<std::string>& row) {
  if (!row) return {};
  Decoder in(*row);
  Counts counts{.since = in.time()};
  for (uint64_t* number : numbers_of(counts)) *number = in.number();
  counts.holders.resize(in.count());
  for (ContextId& holder : counts.holders) holder = in.id<ContextId>();
  return counts;
}

void note_holder(Counts& counts, const ContextId& holder) {
  if (std::ranges::find(counts.holders, holder) != counts.holders.end()) return;
  if (counts.holders.size() >= kHoldersMax) counts.holders.erase(counts.holders.begin());
  counts.holders.push_back(holder);
}

// Returns false if the compare-and-swap lost a race with another daemon.
bool add_to_row(const Counters& rows, const RolloutId& id, const Counts& more) {
  const std::optional<std::string> row = rows.get(key_of(id));
  Counts sum = decode(row);
  sum.add(more);
  try {
    return rows.replace(key_of(id), row, encode(sum));
  } catch (const Error& error) {
    // Better to lose a few seconds' counts than to add them twice.
    if (error.code() != ErrorCode::kOutcomeUnknown) throw;
    return true;
  }
}

}  // namespace

RolloutId RolloutId::of(const Link& link, const ContextId& parent, const ContextId& scope) {
  const Digest hash = sha256(
      {parent.view(), Encoder().text(link.rev).text(link.canary).number(raw(link.shadow)).take()});
  return {parent, scope, Decoder(hash.view()).fixed() >> 40};
}

void Counts::add(const Counts& later) {
  since = std::min(since, later.since);
  const auto ours = numbers_of(*this);
  const auto theirs = numbers_of(later);
  for (size_t i = 0; i < ours.size(); ++i) *ours[i] += *theirs[i];
  for (const ContextId& holder : later.holders) note_holder(*this, holder);
}

void CountStore::add(const RolloutId& id, const ContextId& holder, const Counts& counts) {
  const MutexLock lock(mutex_);
  if (unsaved_.size() >= kUnsavedMax && !unsaved_.contains(id)) return;
  Counts& sum = unsaved_[id];
  sum.add(counts);
  note_holder(sum, holder);
}

Counts CountStore::read(const RolloutId& id) {
  const MutexLock rows(rows_mutex_);
  Counts counts = decode(rows_.get(key_of(id)));
  const MutexLock lock(mutex_);
  if (const auto found = unsaved_.find(id); found != unsaved_.end()) counts.add(found->second);
  return counts;
}

bool CountStore::save() {
  const MutexLock rows(rows_mutex_);
  std::map<RolloutId, Counts> taken;
  {
    const MutexLock lock(mutex_);
    taken.swap(unsaved_);
  }
  if (taken.empty()) return false;
  const auto put_back = [&] {
    const MutexLock lock(mutex_);
    for (const auto& [id, counts] : taken) unsaved_[id].add(counts);
  };
  try {
    // Retry at once after a lost race, because at shutdown there is no later save.
    for (int tries = 0; tries < kTriesMax && !taken.empty(); ++tries) {
      std::erase_if(taken, [&](const auto& it) { return add_to_row(rows_, it.first, it.second); });
    }
  } catch (const Error&) {
    put_back();
    throw;
  }
  put_back();
  return true;
}

void CountStore::remove(const RolloutId& id) {
  const MutexLock rows(rows_mutex_);
  rows_.remove(key_of(id));
  const MutexLock lock(mutex_);
  unsaved_.erase(id);
}

std::vector<RolloutId> CountStore::list(const RolloutId& after, size_t count_max) {
  std::vector<RolloutId> ids;
  for (const Counters::Key& key : rows_.list(key_of(after), count_max)) {
    Decoder rest(key.rest);
    ids.push_back({key.context, rest.id<ContextId>(), rest.fixed()});
  }
  return ids;
}

}  // namespace ctxvc::rollouts
