#include "storage/rocksdb/rocks_reader.h"

#include <algorithm>

#include "storage/rocksdb/cursor.h"
#include "storage/rocksdb/rocks_options.h"

namespace ctxvc::storage {

const rocksdb::Snapshot* Snapshots::open(rocksdb::DB& db) {
  const MutexLock lock(mutex_);
  return open_.emplace(db.GetSnapshot(), ++opened_).first->first;
}

void Snapshots::close(rocksdb::DB& db, const rocksdb::Snapshot* snapshot) {
  const MutexLock lock(mutex_);
  open_.erase(snapshot);
  db.ReleaseSnapshot(snapshot);
  closed_.notify_all();
}

void Snapshots::wait_for_current() {
  MutexLock lock(mutex_);
  const auto is_later = [last = opened_](const auto& snapshot) { return snapshot.second > last; };
  closed_.wait(lock, [&]() REQUIRES(mutex_) { return std::ranges::all_of(open_, is_later); });
}

RocksReader::RocksReader(rocksdb::DB& db, rocksdb::ReadTier tier) : db_(db) {
  options_.read_tier = tier;
}

RocksReader::RocksReader(rocksdb::DB& db, Snapshots& snapshots) : db_(db), snapshots_(&snapshots) {
  options_.snapshot = snapshots.open(db);
}

RocksReader::~RocksReader() {
  if (snapshots_ != nullptr) snapshots_->close(db_, options_.snapshot);
}

std::optional<std::string> RocksReader::get(std::string_view key) {
  std::string value;
  const rocksdb::Status status = db_.Get(options_, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  check(status, "read");
  return value;
}

template <typename Use>
void RocksReader::with_iterator(const std::string& end, Use use) {
  const rocksdb::Slice bound = end;
  rocksdb::ReadOptions options = options_;
  options.iterate_upper_bound = &bound;
  Cursor row(db_.NewIterator(options));
  use(row);
  check(row.status(), "read");
}

void RocksReader::get_many(std::span<const std::string> keys, const Visitor& visit) {
  if (keys.empty()) return;
  with_iterator(keys.back() + '\0', [&](Cursor& row) {
    row.seek(keys.front());
    for (const std::string& key : keys) {
      // Keys that are read together are mostly neighbours, and a step costs a tenth of a seek.
      constexpr int kStepsMax = 8;
      for (int steps = 0; row.valid() && row.key() < key; ++steps) {
        steps < kStepsMax ? row.next() : row.seek(key);
      }
      if (!row.valid()) return;
      if (row.key() == key && !visit(key, row.value())) return;
    }
  });
}

void RocksReader::scan(const Range& range, const Visitor& visit) {
  with_iterator(range.end, [&](Cursor& row) {
    row.seek(range.first);
    while (row.valid() && visit(row.key(), row.value())) row.next();
  });
}

}  // namespace ctxvc::storage
