#include "storage/rocksdb/disk_reserve.h"

#include <fmt/core.h>
#include <rocksdb/file_system.h>

#include <algorithm>

#include "base/limits.h"

namespace ctxvc::storage {
namespace {

using limits::kMiB;

constexpr uint64_t kUncheckedBytesMax = kMiB;
// Space left free outside the reserve, for the manifest and for batches that have `makes_room`.
constexpr uint64_t kMarginBytes = kMiB / 4;
// Each byte written takes space three times: in the log, in a table file and in the reserve.
constexpr uint64_t kCopies = 3;

uint64_t minus(uint64_t from, uint64_t amount) { return from - std::min(from, amount); }

}  // namespace

DiskReserve::Loan::Loan(DiskReserve& reserve) : disk_reserve_(reserve) {
  const MutexLock lock(disk_reserve_.mutex_);
  ++disk_reserve_.loans_;
  if (disk_reserve_.free_bytes() >= disk_reserve_.reserve_bytes()) return;
  disk_reserve_.reserve_.reset();
  disk_reserve_.held_bytes_ = disk_reserve_.unchecked_bytes_ = 0;
}

DiskReserve::Loan::~Loan() {
  const MutexLock lock(disk_reserve_.mutex_);
  --disk_reserve_.loans_;
  disk_reserve_.measure();
}

DiskReserve::DiskReserve(rocksdb::FileSystem& files, std::string folder)
    : files_(files), folder_(std::move(folder)) {}

DiskReserve::~DiskReserve() = default;

std::optional<std::string> DiskReserve::admit(uint64_t bytes) {
  const MutexLock lock(mutex_);
  if (bytes >= unchecked_bytes_) {
    measure();
    if (kCopies * bytes >= spare_bytes_) {
      return fmt::format(
          "the store's disk is full: {} KiB are left, and {} KiB are kept for dropping and "
          "erasing; free some space, or use `drop` and `gc`, and writes resume",
          (free_bytes() + held_bytes_) / 1024, (reserve_bytes() + kMarginBytes) / 1024);
    }
  }
  unchecked_bytes_ = minus(unchecked_bytes_, bytes);
  store_bytes_ += bytes;
  return std::nullopt;
}

void DiskReserve::refresh(uint64_t store_bytes) {
  const MutexLock lock(mutex_);
  store_bytes_ = store_bytes;
  measure();
}

uint64_t DiskReserve::free_bytes() const {
  uint64_t bytes = 0;
  // If the system can't report the free space, assume there is plenty, and let a write fail.
  return files_.GetFreeSpace(folder_, {}, &bytes, nullptr).ok() ? bytes : UINT64_MAX / 2;
}

uint64_t DiskReserve::reserve_bytes() const {
  return std::min(store_bytes_ + kUncheckedBytesMax, kReserveBytesMax);
}

void DiskReserve::measure() {
  const uint64_t usable = minus(free_bytes() + held_bytes_, kMarginBytes);
  spare_bytes_ = minus(usable, reserve_bytes());
  unchecked_bytes_ = std::min(spare_bytes_ / kCopies, kUncheckedBytesMax);
  if (loans_ == 0) hold(std::min(usable, reserve_bytes()));
}

// Allocates `bytes` to the reserve's file. If the file system can't preallocate, `admit` still
// keeps our own writes out of the reserve.
void DiskReserve::hold(uint64_t bytes) {
  if (held_bytes_ > reserve_bytes() + kMarginBytes) {
    reserve_.reset();
    held_bytes_ = 0;
  }
  if (bytes <= held_bytes_) return;
  if (!reserve_) {
    const std::string path = folder_ + "/RESERVE";
    if (!files_.NewWritableFile(path, {}, &reserve_, nullptr).ok()) return;
    files_.DeleteFile(path, {}, nullptr).PermitUncheckedError();
  }
  if (reserve_->Allocate(held_bytes_, bytes - held_bytes_, {}, nullptr).ok()) held_bytes_ = bytes;
}

}  // namespace ctxvc::storage
