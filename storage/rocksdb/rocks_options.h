#pragma once

#include <rocksdb/options.h>

#include <string_view>

// What the store and its salvage share of RocksDB.
namespace ctxvc::storage {

rocksdb::Options tuned_options(size_t block_cache_bytes);

// Throws kDamaged, with the cure.
[[noreturn]] void report_damage(std::string_view what);
// Throws kDamaged or kUnavailable unless `status` is good.
void check(const rocksdb::Status& status, std::string_view doing);

}  // namespace ctxvc::storage
