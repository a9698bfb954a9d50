#include "storage/rocksdb/cursor.h"

#include <rocksdb/statistics.h>

namespace ctxvc::storage {
namespace {

// Blocks that missed the cache and have not been added to it, plus files that failed to open. It is
// thread-local because RocksDB reports on the reading thread, without naming the iterator.
thread_local uint64_t blocks_awaited = 0;

class BlockCounter final : public rocksdb::Statistics {
 public:
  BlockCounter() { set_stats_level(rocksdb::StatsLevel::kExceptHistogramOrTimers); }

  void recordTick(uint32_t ticker, uint64_t count) override {
    if (ticker == rocksdb::BLOCK_CACHE_DATA_MISS) blocks_awaited += count;
    if (ticker == rocksdb::NO_FILE_ERRORS) blocks_awaited += count;
    if (ticker == rocksdb::BLOCK_CACHE_DATA_ADD) blocks_awaited -= count;
  }

  const char* Name() const override { return "BlockCounter"; }
  uint64_t getTickerCount(uint32_t) const override { return 0; }
  uint64_t getAndResetTickerCount(uint32_t) override { return 0; }
  void setTickerCount(uint32_t, uint64_t) override {}
  void histogramData(uint32_t, rocksdb::HistogramData*) const override {}
  bool HistEnabledForType(uint32_t) const override { return false; }
};

}  // namespace

void Cursor::seek(std::string_view key) {
  blocks_awaited = 0;
  rows_->Seek(key);
  met_bad_block_ = blocks_awaited != 0;
}

void Cursor::next() {
  blocks_awaited = 0;
  rows_->Next();
  met_bad_block_ = blocks_awaited != 0;
}

rocksdb::Status Cursor::status() const {
  if (!met_bad_block_ || !rows_->status().ok()) return rows_->status();
  return rocksdb::Status::Corruption("a table file can't be read");
}

std::shared_ptr<rocksdb::Statistics> block_counter() { return std::make_shared<BlockCounter>(); }

}  // namespace ctxvc::storage
