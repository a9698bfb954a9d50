#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/mutex.h"

namespace rocksdb {
class FileSystem;
class FSWritableFile;
}  // namespace rocksdb

namespace ctxvc::storage {

// Keeps the disk space that dropping and erasing need, since both rewrite files before they free
// any. The reserve follows the store's size. It is allocated to a file with no name, so that other
// programs can't take it, and it doesn't outlive the process. Thread-safe.
class DiskReserve {
 public:
  // More than one compaction and one flush write before they delete anything.
  static constexpr uint64_t kReserveBytesMax = uint64_t{256} << 20;

  // Opens the reserve to the store while it lives, if the disk is short without it.
  class Loan {
   public:
    explicit Loan(DiskReserve& room);
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

   private:
    DiskReserve& disk_reserve_;
  };

  DiskReserve(rocksdb::FileSystem& files, std::string folder);
  ~DiskReserve();

  // Counts an ordinary write, or says why there is no room for it. While there is plenty, it asks
  // the system once for each mebibyte.
  std::optional<std::string> admit(uint64_t bytes);

  // Measures again, and fills the reserve.
  void refresh(uint64_t store_bytes);

 private:
  uint64_t free_bytes() const REQUIRES(mutex_);
  uint64_t reserve_bytes() const REQUIRES(mutex_);
  void measure() REQUIRES(mutex_);
  void hold(uint64_t bytes) REQUIRES(mutex_);

  rocksdb::FileSystem& files_;
  const std::string folder_;
  Mutex mutex_;
  std::unique_ptr<rocksdb::FSWritableFile> reserve_ GUARDED_BY(mutex_);
  uint64_t held_bytes_ GUARDED_BY(mutex_) = 0;
  uint64_t store_bytes_ GUARDED_BY(mutex_) = 0;
  uint64_t spare_bytes_ GUARDED_BY(mutex_) = 0;  // What ordinary writes may take, as last measured.
  uint64_t unchecked_bytes_ GUARDED_BY(mutex_) = 0;  // How much more is admitted without measuring.
  size_t loans_ GUARDED_BY(mutex_) = 0;
};

}  // namespace ctxvc::storage
