#pragma once

#include <rocksdb/iterator.h>

#include <memory>
#include <string_view>

namespace rocksdb {
class Statistics;
}

namespace ctxvc::storage {

// An iterator that stops at every block that can't be read.
//
// RocksDB 7.8 loses the error if the block is the first of a level's next file, or is met while
// skipping an erased range. It goes on without that level, and so skips rows or shows old ones.
// Such a block is one that missed the cache and never entered it, which `block_counter` sees.
// It sees a file that can't be opened too.
class Cursor {
 public:
  explicit Cursor(rocksdb::Iterator* rows) : rows_(rows) {}

  void seek(std::string_view key);
  void next();

  bool valid() const { return !met_bad_block_ && rows_->Valid(); }
  std::string_view key() const { return rows_->key().ToStringView(); }
  std::string_view value() const { return rows_->value().ToStringView(); }
  rocksdb::Status status() const;

 private:
  std::unique_ptr<rocksdb::Iterator> rows_;
  bool met_bad_block_ = false;
};

// For the options of a database that cursors read.
std::shared_ptr<rocksdb::Statistics> block_counter();

}  // namespace ctxvc::storage
