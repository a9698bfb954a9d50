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

// Reserves the disk space that drops and erasures need, since both write new files before they free
// any. The reserve grows and shrinks with the store. It is allocated to an unlinked file, so other
// programs can't take the space, and it is freed when the process ends. Thread-safe.
class DiskReserve {
 public:
  // This is more than one compaction and one flush write before they delete any file.
  static constexpr uint64_t kReserveBytesMax = uint64_t{256} << 20;

  // While a Loan exists, the store may use the reserved space. The space is released only if the
  // disk is short without it.
  class Loan {
   public:
    explicit Loan(DiskReserve& reserve);
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

   private:
    DiskReserve& disk_reserve_;
  };

  DiskReserve(rocksdb::FileSystem& files, std::string folder);
  ~DiskReserve();

  // Accounts for an ordinary write of `bytes`, or returns why there is no room for it. While there
  // is plenty of room, it asks the system for the free space only once per mebibyte.
  std::optional<std::string> admit(uint64_t bytes);

  // Measures the free space again, and resizes the reserve for a store of `store_bytes`.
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
