#pragma once

#include <rocksdb/db.h>

#include <condition_variable>
#include <map>

#include "base/mutex.h"
#include "storage/store.h"

namespace ctxvc::storage {

// Tracks the open snapshots, so that a purge can wait for them: a compaction keeps every row that a
// snapshot can see. Thread-safe.
class Snapshots {
 public:
  const rocksdb::Snapshot* open(rocksdb::DB& db);
  void close(rocksdb::DB& db, const rocksdb::Snapshot* snapshot);
  // Returns once every snapshot that is open now has been closed.
  void wait_for_current();

 private:
  Mutex mutex_;
  std::condition_variable closed_;
  // Each snapshot has a number, which rises in the order of opening.
  std::map<const rocksdb::Snapshot*, uint64_t> open_ GUARDED_BY(mutex_);
  uint64_t opened_ GUARDED_BY(mutex_) = 0;
};

// Reads from RocksDB. The database and the `Snapshots` must outlive the reader.
class RocksReader final : public Reader {
 public:
  // Each read sees the latest rows.
  RocksReader(rocksdb::DB& db, rocksdb::ReadTier tier);
  // Every read sees one snapshot, which is taken now.
  RocksReader(rocksdb::DB& db, Snapshots& snapshots);
  ~RocksReader() override;
  RocksReader(const RocksReader&) = delete;
  RocksReader& operator=(const RocksReader&) = delete;

  std::optional<std::string> get(std::string_view key) override;
  void get_many(std::span<const std::string> keys, const Visitor& visit) override;
  void scan(const Range& range, const Visitor& visit) override;

 private:
  template <typename Use>
  void with_iterator(const std::string& end, Use use);

  rocksdb::DB& db_;
  Snapshots* snapshots_ = nullptr;
  rocksdb::ReadOptions options_;
};

}  // namespace ctxvc::storage
