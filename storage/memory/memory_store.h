#pragma once

#include <map>
#include <memory>
#include <set>
#include <thread>

#include "base/mutex.h"
#include "storage/memory/name_index.h"

namespace ctxvc::storage {

// An in-memory store for tests. It guarantees only what store.h promises, so code that relies on a
// quirk of RocksDB or PostgreSQL fails here: the key and value given to a visitor are overwritten
// once it returns, replaced bytes stay until a purge covers them, and any misuse aborts.
// Thread-safe.
class MemoryStore : public Store {
 public:
  std::optional<std::string> get(std::string_view key) override;
  void get_many(std::span<const std::string> keys, const Visitor& visit) override;
  void scan(const Range& range, const Visitor& visit) override;
  void scan_names(std::string_view first, const Visitor& visit) override {
    NameIndex(*this).scan_names(first, visit);
  }
  size_t count_names() override { return NameIndex(*this).count_names(); }
  bool write(const Batch& batch) override;
  void sync() override;
  bool is_synced() override;
  void purge(std::span<const Range> ranges) override;
  uint64_t disk_bytes() override { return disk_bytes({"", "\xFF"}); }
  uint64_t disk_bytes(const Range& range) override;
  std::optional<std::string> write_obstacle() override { return std::nullopt; }
  std::unique_ptr<Reader> snapshot() override;

  // Undoes every write since the last sync, as a power cut or a failover does.
  void lose_unsynced_writes();
  // Whether the bytes are in a row, or in one that was replaced or erased and not yet purged.
  bool holds(std::string_view bytes);

 private:
  using Rows = std::map<std::string, std::string, std::less<>>;

  void visit_each(Rows rows, const Visitor& visit);
  void set(const std::string& key, std::optional<std::string> value) REQUIRES(mutex_);

  Mutex mutex_;
  Rows rows_ GUARDED_BY(mutex_);
  // For each key written since the last sync, the value that it had at that sync.
  std::map<std::string, std::optional<std::string>> undo_ GUARDED_BY(mutex_);
  std::multimap<std::string, std::string> unpurged_ GUARDED_BY(mutex_);
  std::multiset<std::thread::id> visitors_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::storage
