#pragma once

#include <rocksdb/sst_partitioner.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "storage/store.h"

namespace ctxvc::storage {

// Makes compactions cut their output files at given keys, called fences. Fences around the ranges
// that are being purged give those ranges files of their own on their way down the levels.
// Otherwise a range would share a file with distant keys, and compacting it would also rewrite
// everything below those keys.
//
// One fence is permanent, between the contexts' rows and the indexes. A file that held both would
// span every context newer than itself, and purging a name would rewrite all of them.
//
// Thread-safe.
class PurgeFences final : public rocksdb::SstPartitionerFactory {
 public:
  explicit PurgeFences(int last_level) : last_level_(last_level) {}

  // Puts fences at both ends of each range, and removes the earlier ones. Fences only affect how
  // much is rewritten, never what is kept.
  void put_around(std::span<const Range> ranges);

  const char* Name() const override { return "PurgeFences"; }
  std::unique_ptr<rocksdb::SstPartitioner> CreatePartitioner(
      const rocksdb::SstPartitioner::Context& context) const override;

 private:
  int last_level_;
  mutable Mutex mutex_;
  std::vector<std::string> fences_ GUARDED_BY(mutex_);  // Sorted. A new file starts at each.
};

}  // namespace ctxvc::storage
