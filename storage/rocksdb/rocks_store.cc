#include "storage/rocksdb/rocks_store.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <thread>

#include "base/error.h"
#include "base/mutex.h"
#include "base/pause.h"
#include "storage/memory/name_index.h"
#include "storage/rocksdb/compaction.h"
#include "storage/rocksdb/disk_reserve.h"
#include "storage/rocksdb/fault_listener.h"
#include "storage/rocksdb/key_locks.h"
#include "storage/rocksdb/last_writes.h"
#include "storage/rocksdb/log_files.h"
#include "storage/rocksdb/log_format.h"
#include "storage/rocksdb/purge_fences.h"
#include "storage/rocksdb/rocks_options.h"
#include "storage/rocksdb/rocks_reader.h"

namespace ctxvc::storage {
namespace {

using Timer = std::chrono::steady_clock;

// How often the free space is measured, and recovery from a fault is retried.
constexpr auto kMaintenancePause = std::chrono::milliseconds(500);

class RocksStore final : public Store {
 public:
  explicit RocksStore(const RocksOptions& options)
      : folder_(options.folder),
        files_(std::make_shared<LogFiles>(
            (options.env != nullptr ? options.env : rocksdb::Env::Default())->GetFileSystem(),
            folder_)),
        env_(rocksdb::NewCompositeEnv(files_)),
        disk_reserve_(*files_, folder_) {
    require_whole_logs(folder_);
    rocksdb::Options tuned = tuned_options(options.block_cache_bytes);
    tuned.env = &env_;
    tuned.max_open_files = options.open_files_max;
    // Few shards, because each rounds up its share of `max_open_files`.
    tuned.table_cache_numshardbits = 2;
    tuned.listeners.push_back(faults_);
    fences_ = std::make_shared<PurgeFences>(tuned.num_levels - 1);
    tuned.sst_partitioner_factory = fences_;
    rocksdb::DB* db = nullptr;
    check(rocksdb::DB::Open(tuned, folder_, &db), "open");
    db_.reset(db);
    synced_ = db_->GetLatestSequenceNumber();
    refresh_reserve();
    controller_ = std::jthread([this](const std::stop_token& stop) { keep_up(stop); });
  }

  ~RocksStore() override {
    controller_ = {};
    // Flush, so that the next start needn't replay the log. If this fails, the log has everything.
    const DiskReserve::Loan loan(disk_reserve_);
    if (recover().ok()) db_->Flush({}).PermitUncheckedError();
  }

  std::optional<std::string> get(std::string_view key) override { return latest().get(key); }
  void get_many(std::span<const std::string> keys, const Visitor& visit) override {
    latest().get_many(keys, visit);
  }
  void scan(const Range& range, const Visitor& visit) override { latest().scan(range, visit); }
  std::unique_ptr<Reader> snapshot() override {
    return std::make_unique<RocksReader>(*db_, snapshots_);
  }
  void scan_names(std::string_view first, const Visitor& visit) override {
    names_.scan_names(first, visit);
  }
  size_t count_names() override { return names_.count_names(); }
  size_t names_memory_bytes() const override { return names_.memory_bytes(); }

  bool write(const Batch& batch) override {
    rocksdb::WriteBatch rows(1024);
    for (const auto& [kind, key, operand] : batch.writes) {
      check(kind == Batch::Write::kPut     ? rows.Put(key, operand)
            : kind == Batch::Write::kErase ? rows.Delete(key)
                                           : rows.DeleteRange(key, operand),
            "write to");
      // Compactions can cut files only at point keys. A point tombstone at the range's start lets a
      // purge give the erased range a file of its own.
      if (kind == Batch::Write::kEraseRange && key < operand) check(rows.Delete(key), "write to");
    }
    std::optional<DiskReserve::Loan> loan;
    if (batch.makes_room) loan.emplace(disk_reserve_);
    for (bool may_retry = batch.makes_room;; may_retry = false) {
      const std::optional<rocksdb::Status> status = write_if_conditions_hold(batch, rows);
      if (!status || status->ok()) return status.has_value();
      // Recover at once, before a purge tries to switch away from the failed log. That deletes the
      // log, which may free just enough space for a second try.
      const bool has_recovered = recover().ok();
      if (!(may_retry && has_recovered && status->IsNoSpace())) check(*status, "write to");
    }
  }

  void sync() override {
    const uint64_t wanted = db_->GetLatestSequenceNumber();
    if (synced_ >= wanted) return;
    const MutexLock lock(sync_mutex_);
    if (synced_ >= wanted) return;
    const uint64_t covered = db_->GetLatestSequenceNumber();
    const rocksdb::Status status = files_->sync_log();
    if (status.ok()) return mark_synced(covered);

    {
      const MutexLock no_recovery(recovery_mutex_);
      if (synced_ >= wanted) return;  // A recovery has made the writes durable meanwhile.
      faults_->stop_writes(status);
    }
    recover().PermitUncheckedError();
    if (synced_ >= wanted) return;
    fail(ErrorCode::kOutcomeUnknown,
         "can't sync the store ({}); the outcome of recent writes is unknown, and repeating one "
         "with the same request id is safe",
         status.ToString());
  }

  bool is_synced() override { return synced_ >= db_->GetLatestSequenceNumber(); }
  bool is_synced_for(std::string_view owner) override {
    return (last_writes_.is_within(owner, synced_) && last_writes_.is_within("", synced_)) ||
           is_synced();
  }

  void purge(std::span<const Range> ranges) override {
    snapshots_.wait_for_current();
    const DiskReserve::Loan loan(disk_reserve_);
    check(recover(), "flush");
    check(db_->Flush({}), "flush");  // After the flush, the old log is obsolete.
    compact_ranges(*db_, *fences_, ranges);
    remove_dead_files(*db_);
    // Otherwise a power cut could bring the deleted files back.
    check(files_->sync_folder(), "clean");
    refresh_reserve();
    // Blocks of the deleted files would otherwise stay in the cache until they were evicted.
    db_->GetOptions()
        .table_factory->GetOptions<rocksdb::BlockBasedTableOptions>()
        ->block_cache->EraseUnRefEntries();
  }

  uint64_t disk_bytes() override { return count_bytes(UINT64_MAX); }

  uint64_t disk_bytes(const Range& range) override {
    // Move each bound forward to a real key. RocksDB may count a bound that lies between two rows
    // as inside the earlier row's block, however large that block is.
    const auto next_key = [&](std::string key) {
      scan({key, "\xFF"}, [&](std::string_view found, std::string_view) {
        key = found;
        return false;
      });
      return key;
    };
    const Range rows{next_key(range.first), next_key(range.end)};
    const rocksdb::Range keys(rows.first, rows.end);
    uint64_t bytes = 0;
    check(db_->GetApproximateSizes(&keys, 1, &bytes), "measure");
    // Add up the memtables' rows, because RocksDB's own estimate assumes that all are the same
    // size.
    RocksReader(*db_, rocksdb::kMemtableTier)
        .scan(range, [&](std::string_view key, std::string_view value) {
          bytes += key.size() + value.size();
          return true;
        });
    return bytes;
  }

  std::optional<std::string> write_obstacle() override {
    const rocksdb::Status fault = faults_->fault();
    if (fault.ok()) return disk_reserve_.admit(kTurnBytes);
    return fmt::format("can't write to the store: {}; writes resume once the disk works again",
                       fault.ToString());
  }

 private:
  static constexpr uint64_t kTurnBytes = 4096;

  // The total size of the store's files. Stops counting once it reaches `enough`.
  uint64_t count_bytes(uint64_t enough) const {
    uint64_t total = 0;
    std::error_code gone;
    for (const auto& file : std::filesystem::directory_iterator(folder_, gone)) {
      const uint64_t size = file.file_size(gone);
      if (!gone) total += size;
      if (total >= enough) break;
    }
    return total;
  }

  void refresh_reserve() { disk_reserve_.refresh(count_bytes(DiskReserve::kReserveBytesMax)); }

  void mark_synced(uint64_t sequence) {
    for (uint64_t known = synced_; known < sequence;)
      synced_.compare_exchange_weak(known, sequence);
  }

  // After a fault, flushes every visible row to a table file and starts a new log, so that no data
  // depends on a file whose write or sync failed.
  rocksdb::Status recover() {
    if (faults_->fault().ok()) return rocksdb::Status::OK();
    const MutexLock lock(recovery_mutex_);
    rocksdb::Status status = faults_->fault();
    if (status.ok() || Timer::now() < next_recovery_) return status;
    const KeyLocks::Lock no_writes(key_locks_);
    const DiskReserve::Loan loan(disk_reserve_);
    status = db_->Resume();
    // RocksDB doesn't switch logs while the memtable is empty, so make a dummy write. No row has
    // the empty key.
    rocksdb::WriteOptions unlogged;
    unlogged.disableWAL = true;
    if (status.ok()) status = db_->Delete(unlogged, "");
    // If the flush fails, only `Resume` can switch away from a log that has had an error.
    if (status.ok() && !db_->Flush({}).ok()) status = db_->Resume();
    if (status.ok()) status = db_->Flush({});
    if (status.ok()) status = files_->sync_folder();
    if (status.ok()) {
      mark_synced(db_->GetLatestSequenceNumber());
      status = files_->trust_again();
      // The new log is unusable. RocksDB would keep it at the next recovery if nothing had been
      // written to it, so attempt a dummy write.
      if (!status.ok()) db_->Delete({}, "").PermitUncheckedError();
    }
    faults_->end_recovery(status);
    if (!status.ok()) next_recovery_ = Timer::now() + kMaintenancePause;
    return status;
  }

  // Returns nothing if a condition fails.
  std::optional<rocksdb::Status> write_if_conditions_hold(const Batch& batch,
                                                          rocksdb::WriteBatch& rows) {
    std::optional<KeyLocks::Lock> lock(std::in_place, key_locks_, batch);
    while (!faults_->fault().ok()) {
      lock.reset();  // A recovery takes all keys.
      check(recover(), "write to");
      lock.emplace(key_locks_, batch);
    }
    for (const Batch::Condition& condition : batch.conditions) {
      if (get(condition.key) != condition.value) return std::nullopt;
    }
    if (!batch.makes_room) {
      if (const auto obstacle = disk_reserve_.admit(rows.GetDataSize() + batch.bytes_to_follow))
        fail(ErrorCode::kUnavailable, "{}", *obstacle);
    }
    const NameIndex::Update update = names_.prepare(batch);
    last_writes_.begin(batch.owner);
    rocksdb::Status status = db_->Write({}, &rows);
    last_writes_.end(batch.owner, db_->GetLatestSequenceNumber());
    if (status.ok()) names_.apply(update);
    if (status.IsIOError()) faults_->stop_writes(status);
    return status;
  }

  void keep_up(const std::stop_token& stop) {
    std::optional<DiskReserve::Loan> for_compaction;
    bool compacts = true;
    while (pause_unless_stopped(stop, kMaintenancePause)) {
      for_compaction.reset();
      refresh_reserve();
      if (faults_->compaction_lacks_room()) for_compaction.emplace(disk_reserve_);
      // A compaction that meets damage would fail for ever, and RocksDB would stall all writes
      // while it waited for compaction to catch up.
      if (compacts && faults_->compaction_met_damage()) {
        compacts = !db_->SetOptions({{"disable_auto_compactions", "true"}}).ok();
      }
      recover().PermitUncheckedError();
    }
  }

  RocksReader latest() { return {*db_, rocksdb::kReadAllTier}; }

  std::string folder_;
  std::shared_ptr<LogFiles> files_;
  FlushJobs env_;
  DiskReserve disk_reserve_;
  std::shared_ptr<FaultListener> faults_ = std::make_shared<FaultListener>(env_);
  std::shared_ptr<PurgeFences> fences_;
  std::unique_ptr<rocksdb::DB> db_;
  Snapshots snapshots_;
  NameIndex names_{*this};
  Mutex sync_mutex_ ACQUIRED_BEFORE(recovery_mutex_);
  Mutex recovery_mutex_;  // It is taken before `key_locks_`.
  Timer::time_point next_recovery_ GUARDED_BY(recovery_mutex_);
  KeyLocks key_locks_;
  LastWrites last_writes_;
  std::atomic<uint64_t> synced_;
  std::jthread controller_;
};

}  // namespace

std::unique_ptr<Store> open_rocks_store(const RocksOptions& options) {
  return std::make_unique<RocksStore>(options);
}

}  // namespace ctxvc::storage
