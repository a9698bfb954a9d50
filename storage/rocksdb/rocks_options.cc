#include "storage/rocksdb/rocks_options.h"

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include "base/error.h"
#include "base/limits.h"
#include "storage/rocksdb/cursor.h"

namespace ctxvc::storage {
namespace {

using limits::kMiB;

// A logger that discards everything. After RocksDB's own logger fails to write a line, as on a full
// disk, it aborts at the next line. RocksDB's errors reach us as statuses anyway.
class NoDiagnostics final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

}  // namespace

rocksdb::Options tuned_options(size_t block_cache_bytes) {
  rocksdb::Options options;
  options.statistics = block_counter();
  options.create_if_missing = true;
  // The default mode drops everything after a damaged record, acknowledged writes included.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  // Small memtables bound memory and the replay after a crash. Small files bound how much one
  // erasure rewrites. The first level is limited to one file's size for the same reason, since an
  // erasure's compaction spans that whole level.
  options.write_buffer_size = 16 * kMiB;
  options.max_write_buffer_number = 3;
  options.target_file_size_base = 8 * kMiB;
  options.max_bytes_for_level_base = 8 * kMiB;
  options.level_compaction_dynamic_level_bytes = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.memtable_whole_key_filtering = true;
  // Write table files back as they grow, so that a large flush doesn't delay the log's next sync.
  options.bytes_per_sync = kMiB / 4;

  // With the defaults, a small store would be mostly preallocated space and diagnostics.
  options.allow_fallocate = false;
  options.info_log = std::make_shared<NoDiagnostics>();
  options.max_manifest_file_size = 4 * kMiB;
  options.stats_dump_period_sec = 0;

  options.compression = rocksdb::kLZ4Compression;
  options.bottommost_compression = rocksdb::kZSTD;
  // Dictionary compression saves about a sixth. Each file's dictionary is made from that file's own
  // rows and stored in it, so erased text leaves with the file.
  options.bottommost_compression_opts.enabled = true;
  options.bottommost_compression_opts.level = 3;
  options.bottommost_compression_opts.max_dict_bytes = 32 * 1024;
  options.bottommost_compression_opts.zstd_max_train_bytes = 512 * 1024;
  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;
  table.block_size = 32 * 1024;
  // Make a huge value start a new block, so that reading the rows before it doesn't decompress it
  // too. A deviation of 100 would turn this rule off.
  table.block_size_deviation = 99;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.block_cache = rocksdb::NewLRUCache(block_cache_bytes, 2);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

void report_damage(std::string_view what) {
  fail(ErrorCode::kDamaged,
       "the store is damaged ({}); restore a backup, or stop the daemon and save what is left "
       "by starting it with `repair`",
       what);
}

void check(const rocksdb::Status& status, std::string_view doing) {
  if (status.ok()) return;
  if (status.IsCorruption()) report_damage(status.ToString());
  fail(ErrorCode::kUnavailable, "can't {} the store: {}{}", doing, status.ToString(),
       status.IsNoSpace() ? "; its disk is full, so free some space" : "");
}

}  // namespace ctxvc::storage
