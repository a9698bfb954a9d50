#include "storage/rocks_store.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "storage/eager_log.h"
#include "storage/purge_fences.h"

namespace ctxvc::storage {
namespace {

using limits::kMiB;

void check(const rocksdb::Status& status, std::string_view doing) {
  if (status.ok()) return;
  if (status.IsCorruption()) {
    fail(ErrorCode::kDamaged, "the store is damaged ({}); restore the data folder from a backup",
         status.ToString());
  }
  fail(ErrorCode::kUnavailable, "can't {} the store: {}", doing, status.ToString());
}

// By default, a damaged block that a compaction meets makes the whole store read-only. It is
// reported to whoever reads it; the contexts that it doesn't belong to can carry on.
class KeepWritingPastDamage final : public rocksdb::EventListener {
  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override {
    if (reason == rocksdb::BackgroundErrorReason::kCompaction && error->IsCorruption())
      *error = rocksdb::Status::OK();
  }
};

rocksdb::Options tuned_options(const RocksOptions& given, rocksdb::Env& env) {
  rocksdb::Options options;
  options.env = &env;
  options.listeners.push_back(std::make_shared<KeepWritingPastDamage>());
  options.create_if_missing = true;
  options.max_open_files = given.open_files_max;
  options.table_cache_numshardbits = 2;  // Each shard rounds its share of that up.
  // The default mode drops everything after a damaged record, acknowledged writes included.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  // Small memtables bound memory and the replay after a crash. Small files and a small first
  // level bound what one erasure rewrites.
  options.write_buffer_size = 16 * kMiB;
  options.max_write_buffer_number = 3;
  options.target_file_size_base = 8 * kMiB;
  options.max_bytes_for_level_base = 32 * kMiB;
  options.level_compaction_dynamic_level_bytes = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.memtable_whole_key_filtering = true;
  // Written out as they grow, so that one large flush doesn't hold up the log's next sync.
  options.bytes_per_sync = kMiB / 4;

  // Left alone, a small store would be mostly preallocated space and diagnostics.
  options.allow_fallocate = false;
  options.info_log_level = rocksdb::InfoLogLevel::WARN_LEVEL;
  options.keep_log_file_num = 1;
  options.max_log_file_size = kMiB;
  options.max_manifest_file_size = 4 * kMiB;
  options.stats_dump_period_sec = 0;

  options.compression = rocksdb::kLZ4Compression;
  options.bottommost_compression = rocksdb::kZSTD;
  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;
  table.block_size = 32 * 1024;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.block_cache = rocksdb::NewLRUCache(given.block_cache_bytes, 2);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

// A reader keeps the files that it started with on the disk, so `purge` must outwait it.
class Readers {
 public:
  class Ticket {
   public:
    explicit Ticket(Readers& readers) : readers_(readers) {
      const std::lock_guard lock(readers_.mutex_);
      number_ = *readers_.open_.insert(++readers_.issued_).first;
    }
    ~Ticket() {
      const std::lock_guard lock(readers_.mutex_);
      readers_.open_.erase(number_);
      readers_.closed_.notify_all();
    }
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

   private:
    Readers& readers_;
    uint64_t number_;
  };

  void wait_for_current() {
    std::unique_lock lock(mutex_);
    closed_.wait(lock, [&, last = issued_] { return open_.empty() || *open_.begin() > last; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable closed_;
  std::set<uint64_t> open_;
  uint64_t issued_ = 0;
};

class RocksReader final : public Reader {
 public:
  enum View { kLatest, kFixed };

  RocksReader(rocksdb::DB& db, Readers& readers, View view) : db_(db), ticket_(readers) {
    if (view == kFixed) options_.snapshot = db_.GetSnapshot();
  }
  ~RocksReader() override {
    if (options_.snapshot != nullptr) db_.ReleaseSnapshot(options_.snapshot);
  }

  std::optional<std::string> get(std::string_view key) override {
    std::string value;
    const rocksdb::Status status = db_.Get(options_, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    check(status, "read");
    return value;
  }

  void get_many(std::span<const std::string> keys, const Visitor& visit) override {
    if (keys.empty()) return;
    with_iterator(keys.back() + '\0', [&](rocksdb::Iterator& row) {
      row.Seek(keys.front());
      for (const std::string& key : keys) {
        // Keys that are read together are mostly neighbours, and a step costs a tenth of a seek.
        constexpr int kStepsMax = 8;
        for (int steps = 0; row.Valid() && row.key().ToStringView() < key; ++steps) {
          steps < kStepsMax ? row.Next() : row.Seek(key);
        }
        if (!row.Valid()) return;
        if (row.key() == key && !visit(key, row.value().ToStringView())) return;
      }
    });
  }

  void scan(const Range& range, const Visitor& visit) override {
    with_iterator(range.end, [&](rocksdb::Iterator& row) {
      row.Seek(range.first);
      while (row.Valid() && visit(row.key().ToStringView(), row.value().ToStringView())) row.Next();
    });
  }

 private:
  template <typename Use>
  void with_iterator(const std::string& end, Use use) {
    const rocksdb::Slice bound = end;
    rocksdb::ReadOptions options = options_;
    options.iterate_upper_bound = &bound;
    const std::unique_ptr<rocksdb::Iterator> row(db_.NewIterator(options));
    use(*row);
    check(row->status(), "read");
  }

  rocksdb::DB& db_;
  Readers::Ticket ticket_;
  rocksdb::ReadOptions options_;
};

class RocksStore final : public Store {
 public:
  explicit RocksStore(const RocksOptions& options)
      : folder_(options.folder),
        env_(with_eager_log(options.env != nullptr ? *options.env : *rocksdb::Env::Default())) {
    rocksdb::Options tuned = tuned_options(options, *env_);
    fences_ = std::make_shared<PurgeFences>(tuned.num_levels - 1);
    tuned.sst_partitioner_factory = fences_;
    rocksdb::DB* db = nullptr;
    check(rocksdb::DB::Open(tuned, folder_, &db), "open");
    db_.reset(db);
    synced_ = db_->GetLatestSequenceNumber();
  }

  // Spares the next start a replay. If this fails, the log still has everything.
  ~RocksStore() override { db_->Flush({}).PermitUncheckedError(); }

  std::optional<std::string> get(std::string_view key) override { return latest().get(key); }
  void get_many(std::span<const std::string> keys, const Visitor& visit) override {
    latest().get_many(keys, visit);
  }
  void scan(const Range& range, const Visitor& visit) override { latest().scan(range, visit); }
  std::unique_ptr<Reader> snapshot() override {
    return std::make_unique<RocksReader>(*db_, snapshots_, RocksReader::kFixed);
  }

  bool write(const Batch& batch) override {
    rocksdb::WriteBatch rows(1024);
    for (const auto& [kind, key, operand] : batch.writes) {
      check(kind == Batch::Write::kPut     ? rows.Put(key, operand)
            : kind == Batch::Write::kErase ? rows.Delete(key)
                                           : rows.DeleteRange(key, operand),
            "write to");
      // Files are cut only at keys, so this lets a purge give the erased range one of its own.
      if (kind == Batch::Write::kEraseRange && key < operand) check(rows.Delete(key), "write to");
    }
    const std::lock_guard lock(write_mutex_);
    for (const Batch::Condition& condition : batch.conditions) {
      if (get(condition.key) != condition.value) return false;
    }
    check(db_->Write({}, &rows), "write to");
    return true;
  }

  void sync() override {
    const uint64_t wanted = db_->GetLatestSequenceNumber();
    if (synced_ >= wanted) return;
    const std::lock_guard lock(sync_mutex_);
    if (synced_ >= wanted) return;
    const uint64_t covered = db_->GetLatestSequenceNumber();
    // After a failed fsync the kernel may drop the pages and then report success, so the log
    // can't be trusted again until its content has gone to a table file.
    rocksdb::Status status = log_is_suspect_ ? db_->Resume() : db_->SyncWAL();
    if (log_is_suspect_ && status.ok()) status = db_->Flush({});
    log_is_suspect_ = !status.ok();
    if (log_is_suspect_) {
      fail(ErrorCode::kOutcomeUnknown,
           "can't sync the store ({}); the outcome of recent writes is unknown, and repeating "
           "one with the same request id is safe",
           status.ToString());
    }
    synced_ = covered;
  }

  bool is_synced() override { return synced_ >= db_->GetLatestSequenceNumber(); }

  void purge(std::span<const Range> ranges) override {
    snapshots_.wait_for_current();   // A compaction keeps what they can see.
    check(db_->Flush({}), "flush");  // Retires the log.
    rocksdb::CompactRangeOptions options;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
    options.exclusive_manual_compaction = false;
    const std::vector<Range> joined = joined_by_file(ranges);
    fences_->put_around(joined);
    for (const Range& range : joined) {
      const rocksdb::Slice first = range.first;
      const rocksdb::Slice end = range.end;
      check(db_->CompactRange(options, &first, &end), "compact");
    }
    fences_->put_around({});
    readers_.wait_for_current();
    snapshots_.wait_for_current();
    release_idle_readers();
    // Blocks of the files that have gone would otherwise stay in memory until they were evicted.
    db_->GetOptions()
        .table_factory->GetOptions<rocksdb::BlockBasedTableOptions>()
        ->block_cache->EraseUnRefEntries();
  }

  uint64_t disk_bytes() override {
    uint64_t total = 0;
    for (const auto& file : std::filesystem::directory_iterator(folder_)) {
      std::error_code gone;
      const uint64_t size = file.file_size(gone);
      if (!gone) total += size;
    }
    return total;
  }

  uint64_t disk_bytes(const Range& range) override {
    const rocksdb::Range keys(range.first, range.end);
    uint64_t bytes = 0;
    check(db_->GetApproximateSizes({.include_memtables = true}, db_->DefaultColumnFamily(), &keys,
                                   1, &bytes),
          "measure");
    return bytes;
  }

  std::optional<std::string> write_obstacle() override { return std::nullopt; }

 private:
  RocksReader latest() { return {*db_, readers_, RocksReader::kLatest}; }

  // Joins ranges whose gap is smaller than a file, so that a file is not rewritten for each.
  std::vector<Range> joined_by_file(std::span<const Range> ranges) {
    std::vector<Range> sorted(ranges.begin(), ranges.end());
    std::ranges::sort(sorted, {}, &Range::first);
    std::vector<Range> joined;
    for (Range& range : sorted) {
      uint64_t gap_bytes = 0;
      if (!joined.empty() && joined.back().end < range.first) {
        const rocksdb::Range gap(joined.back().end, range.first);
        check(db_->GetApproximateSizes(&gap, 1, &gap_bytes), "measure");
      }
      if (joined.empty() || gap_bytes > 4 * kMiB) {
        joined.push_back(std::move(range));
      } else {
        joined.back().end = std::max(joined.back().end, range.end);
      }
    }
    return joined;
  }

  // A point read that ends after the compaction only drops its hold on the old files. Turning
  // deletions off and on makes RocksDB look for such files and remove them now.
  void release_idle_readers() {
    check(db_->DisableFileDeletions(), "clean");
    check(db_->EnableFileDeletions(false), "clean");
  }

  std::string folder_;
  std::unique_ptr<rocksdb::Env> env_;
  std::shared_ptr<PurgeFences> fences_;
  std::unique_ptr<rocksdb::DB> db_;
  Readers readers_;
  Readers snapshots_;
  std::mutex write_mutex_;  // Makes a batch's conditions and its write one step.
  std::mutex sync_mutex_;
  bool log_is_suspect_ = false;  // Guarded by `sync_mutex_`.
  std::atomic<uint64_t> synced_;
};

}  // namespace

std::unique_ptr<Store> open_rocks_store(const RocksOptions& options) {
  return std::make_unique<RocksStore>(options);
}

}  // namespace ctxvc::storage
