#pragma once

#include <memory>
#include <string>

#include "storage/store.h"

namespace rocksdb {
class Env;
}

namespace ctxvc::storage {

struct RocksOptions {
  std::string folder;  // Created if it is missing.
  size_t block_cache_bytes = size_t{16} << 20;
  rocksdb::Env* env = nullptr;  // For tests that inject disk faults. Must outlive the store.
  int open_files_max = -1;      // With -1, for no limit, every table file stays open.
};

// Opens the store. Throws kDamaged rather than open one whose log has damaged records. While the
// disk is nearly full or failing, the store refuses writes with kUnavailable, and it resumes them
// by itself afterwards.
std::unique_ptr<Store> open_rocks_store(const RocksOptions& options);

}  // namespace ctxvc::storage
