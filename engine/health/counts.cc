#include "engine/health/counts.h"

#include <algorithm>

#include "base/error.h"
#include "engine/history/keys.h"
#include "engine/reading/lineage.h"

namespace ctxvc::health {
namespace {

constexpr keys::Table kTable = keys::Table::kRollouts;
constexpr size_t kHoldersMax = 64;
constexpr size_t kUnsavedMax = 4096;
constexpr int kTriesMax = 16;

std::string key_of(const RolloutId& id) {
  return keys::start(kTable).bytes(id.parent.view()).bytes(id.scope.view()).fixed(id.tag).take();
}

// In the order of the row.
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

// Returns false if another writer came between.
bool add_to_row(storage::Store& store, const RolloutId& id, const Counts& more) {
  const std::string key = key_of(id);
  const std::optional<std::string> row = store.get(key);
  Counts sum = decode(row);
  sum.add(more);
  storage::Batch batch{.owner = std::string(id.parent.view())};
  batch.require(key, row);
  batch.put(key, encode(sum));
  try {
    return store.write(batch);
  } catch (const Error& error) {
    // Better to lose a few seconds' counts than to add them twice.
    if (error.code() != ErrorCode::kOutcomeUnknown || !store.is_shared()) throw;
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

void Ledger::add(const RolloutId& id, const ContextId& holder, const Counts& counts) {
  const MutexLock lock(mutex_);
  if (unsaved_.size() >= kUnsavedMax && !unsaved_.contains(id)) return;
  Counts& sum = unsaved_[id];
  sum.add(counts);
  note_holder(sum, holder);
}

Counts Ledger::read(storage::Store& store, const RolloutId& id) {
  const MutexLock rows(rows_mutex_);
  Counts counts = decode(store.get(key_of(id)));
  const MutexLock lock(mutex_);
  if (const auto found = unsaved_.find(id); found != unsaved_.end()) counts.add(found->second);
  return counts;
}

bool Ledger::save(storage::Store& store) {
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
    // Other daemons add to the same rows, and at a stop there is no next time.
    for (int tries = 0; tries < kTriesMax && !taken.empty(); ++tries) {
      std::erase_if(taken, [&](const auto& it) { return add_to_row(store, it.first, it.second); });
    }
  } catch (const Error&) {
    put_back();
    throw;
  }
  put_back();
  return true;
}

void Ledger::remove(storage::Store& store, const RolloutId& id) {
  const MutexLock rows(rows_mutex_);
  storage::Batch batch{.owner = std::string(id.parent.view()), .makes_room = true};
  batch.erase(key_of(id));
  std::ignore = store.write(batch);
  const MutexLock lock(mutex_);
  unsaved_.erase(id);
}

std::vector<RolloutId> Ledger::list(storage::Store& store, const RolloutId& after,
                                    size_t count_max) {
  std::vector<RolloutId> ids;
  store.scan({key_of(after) + '\0', keys::under(keys::start(kTable).take()).end},
             [&](std::string_view key, std::string_view) {
               Decoder in(key.substr(sizeof(kTable)));
               ids.push_back({in.id<ContextId>(), in.id<ContextId>(), in.fixed()});
               return ids.size() < count_max;
             });
  return ids;
}

}  // namespace ctxvc::health
