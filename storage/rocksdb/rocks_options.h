#pragma once

#include <rocksdb/options.h>

#include <string_view>

// The RocksDB options and error handling that the store and `salvage` share.
namespace ctxvc::storage {

rocksdb::Options tuned_options(size_t block_cache_bytes);

// Throws kDamaged, with a message that says how to recover.
[[noreturn]] void report_damage(std::string_view what);
// Throws kDamaged or kUnavailable unless `status` is OK.
void check(const rocksdb::Status& status, std::string_view doing);

}  // namespace ctxvc::storage
