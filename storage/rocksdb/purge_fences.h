#pragma once

#include <rocksdb/sst_partitioner.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "storage/store.h"

namespace ctxvc::storage {

// Gives the ranges that are being purged files of their own on their way down the levels.
// Otherwise a range shares a file with distant keys, and takes along all that lies below those.
// One fence always stands, between contexts and indexes: a file with both would span every context
// that is newer than itself, and purging a name would take all of those along.
// Thread-safe.
class PurgeFences final : public rocksdb::SstPartitionerFactory {
 public:
  explicit PurgeFences(int last_level) : last_level_(last_level) {}

  // Replaces the earlier ones. They only affect how much is rewritten, never what is kept.
  void put_around(std::span<const Range> ranges);

  const char* Name() const override { return "PurgeFences"; }
  std::unique_ptr<rocksdb::SstPartitioner> CreatePartitioner(
      const rocksdb::SstPartitioner::Context& context) const override;

 private:
  int last_level_;
  mutable Mutex mutex_;
  std::vector<std::string> fences_ GUARDED_BY(mutex_);  // In order. Each starts a file.
};

}  // namespace ctxvc::storage
