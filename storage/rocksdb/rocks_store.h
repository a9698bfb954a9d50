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
  rocksdb::Env* env = nullptr;  // For tests that lie about the disk. Must outlive the store.
  int open_files_max = -1;      // Without a bound, every table file stays open.
};

// Throws kDamaged rather than open a store with a hole in its log. Refuses writes with
// kUnavailable while the disk is nearly full or failing, and takes them again by itself.
std::unique_ptr<Store> open_rocks_store(const RocksOptions& options);

}  // namespace ctxvc::storage
