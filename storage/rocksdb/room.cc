#include "storage/rocksdb/room.h"

#include <fmt/core.h>
#include <rocksdb/file_system.h>

#include <algorithm>

#include "base/limits.h"

namespace ctxvc::storage {
namespace {

using limits::kMiB;

constexpr uint64_t kUncheckedBytesMax = kMiB;
// Left free beside the reserve, for the manifest and for writes that make room.
constexpr uint64_t kMarginBytes = kMiB / 4;
// A byte goes to the log and then to a table, and the reserve grows by it.
constexpr uint64_t kCopies = 3;

uint64_t minus(uint64_t from, uint64_t amount) { return from - std::min(from, amount); }

}  // namespace

Room::Loan::Loan(Room& room) : room_(room) {
  const MutexLock lock(room_.mutex_);
  ++room_.loans_;
  if (room_.free_bytes() >= room_.reserve_bytes()) return;
  room_.reserve_.reset();
  room_.held_bytes_ = room_.unchecked_bytes_ = 0;
}

Room::Loan::~Loan() {
  const MutexLock lock(room_.mutex_);
  --room_.loans_;
  room_.measure();
}

Room::Room(rocksdb::FileSystem& files, std::string folder)
    : files_(files), folder_(std::move(folder)) {}

Room::~Room() = default;

std::optional<std::string> Room::admit(uint64_t bytes) {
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

void Room::refresh(uint64_t store_bytes) {
  const MutexLock lock(mutex_);
  store_bytes_ = store_bytes;
  measure();
}

uint64_t Room::free_bytes() const {
  uint64_t bytes = 0;
  // Where the system can't say, a failed write will.
  return files_.GetFreeSpace(folder_, {}, &bytes, nullptr).ok() ? bytes : UINT64_MAX / 2;
}

uint64_t Room::reserve_bytes() const {
  return std::min(store_bytes_ + kUncheckedBytesMax, kReserveBytesMax);
}

void Room::measure() {
  const uint64_t usable = minus(free_bytes() + held_bytes_, kMarginBytes);
  spare_bytes_ = minus(usable, reserve_bytes());
  unchecked_bytes_ = std::min(spare_bytes_ / kCopies, kUncheckedBytesMax);
  if (loans_ == 0) hold(std::min(usable, reserve_bytes()));
}

// If the file system can't allocate, the reserve is still kept from our own writes.
void Room::hold(uint64_t bytes) {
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
