#include "storage/memory/memory_store.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/check.h"

namespace ctxvc::storage {

std::optional<std::string> MemoryStore::get(std::string_view key) {
  const MutexLock lock(mutex_);
  const auto found = rows_.find(key);
  return found == rows_.end() ? std::nullopt : std::optional(found->second);
}

void MemoryStore::get_many(std::span<const std::string> keys, const Visitor& visit) {
  CHECK(std::ranges::is_sorted(keys));
  Rows found;
  MutexLock lock(mutex_);
  for (const std::string& key : keys) {
    if (const auto row = rows_.find(key); row != rows_.end()) found.insert(*row);
  }
  lock.unlock();
  visit_each(std::move(found), visit);
}

void MemoryStore::scan(const Range& range, const Visitor& visit) {
  if (range.end <= range.first) return;
  MutexLock lock(mutex_);
  Rows found(rows_.lower_bound(range.first), rows_.lower_bound(range.end));
  lock.unlock();
  visit_each(std::move(found), visit);
}

void MemoryStore::visit_each(Rows rows, const Visitor& visit) {
  MutexLock lock(mutex_);
  const auto visitor = visitors_.insert(std::this_thread::get_id());
  lock.unlock();
  const absl::Cleanup leave = [&] {
    const MutexLock again(mutex_);
    visitors_.erase(visitor);
  };
  for (bool goes_on = true; goes_on && !rows.empty();) {
    auto row = rows.extract(rows.begin());
    goes_on = visit(row.key(), row.mapped());
    std::ranges::fill(row.key(), '#');
    std::ranges::fill(row.mapped(), '#');
  }
}

bool MemoryStore::write(const Batch& batch) {
  const MutexLock lock(mutex_);
  for (const auto& [key, value] : batch.conditions) {
    const auto row = rows_.find(key);
    if (row == rows_.end() ? value.has_value() : value != row->second) return false;
  }
  for (const auto& [kind, key, operand] : batch.writes) {
    if (kind != Batch::Write::kEraseRange) {
      set(key, kind == Batch::Write::kPut ? std::optional(operand) : std::nullopt);
      continue;
    }
    CHECK(key <= operand);
    for (const auto& row : Rows(rows_.lower_bound(key), rows_.lower_bound(operand))) {
      set(row.first, std::nullopt);
    }
  }
  return true;
}

void MemoryStore::set(const std::string& key, std::optional<std::string> value) {
  auto old = rows_.extract(key);
  undo_.try_emplace(key, old ? std::optional(old.mapped()) : std::nullopt);
  if (old) unpurged_.emplace(key, std::move(old.mapped()));
  if (value) rows_.emplace(key, std::move(*value));
}

void MemoryStore::sync() {
  const MutexLock lock(mutex_);
  undo_.clear();
}

bool MemoryStore::is_synced() {
  const MutexLock lock(mutex_);
  return undo_.empty();
}

void MemoryStore::lose_unsynced_writes() {
  const MutexLock lock(mutex_);
  for (auto& [key, value] : std::exchange(undo_, {})) {
    rows_.erase(key);
    if (value) rows_.emplace(key, std::move(*value));
  }
}

void MemoryStore::purge(std::span<const Range> ranges) {
  const MutexLock lock(mutex_);
  CHECK(!visitors_.contains(std::this_thread::get_id()));
  undo_.clear();
  for (const Range& range : ranges) {
    unpurged_.erase(unpurged_.lower_bound(range.first), unpurged_.lower_bound(range.end));
  }
}

uint64_t MemoryStore::disk_bytes(const Range& range) {
  uint64_t bytes = 0;
  scan(range, [&](std::string_view key, std::string_view value) {
    bytes += key.size() + value.size();
    return true;
  });
  return bytes;
}

std::unique_ptr<Reader> MemoryStore::snapshot() {
  auto copy = std::make_unique<MemoryStore>();
  const MutexLock lock(mutex_);
  const MutexLock lock_of_copy(copy->mutex_);
  copy->rows_ = rows_;
  return copy;
}

bool MemoryStore::holds(std::string_view bytes) {
  const auto has_them = [&](const auto& row) {
    return row.first.find(bytes) != std::string::npos ||
           row.second.find(bytes) != std::string::npos;
  };
  const MutexLock lock(mutex_);
  return std::ranges::any_of(rows_, has_them) || std::ranges::any_of(unpurged_, has_them);
}

}  // namespace ctxvc::storage
