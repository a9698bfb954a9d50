#pragma once

#include <rocksdb/iterator.h>

#include <memory>
#include <string_view>

namespace rocksdb {
class Statistics;
}

namespace ctxvc::storage {

// An iterator that stops with an error at any block that can't be read.
//
// RocksDB 7.8 loses the error if the block is the first of a level's next file, or is met while
// skipping an erased range. It then continues without that level, and so skips rows or returns old
// ones. `block_counter` detects such a block as one that missed the block cache and was never added
// to it. It also detects a file that can't be opened.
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

// The statistics object that a database must have in its options for cursors to detect bad blocks.
std::shared_ptr<rocksdb::Statistics> block_counter();

}  // namespace ctxvc::storage
