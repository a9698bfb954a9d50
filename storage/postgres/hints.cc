#include "storage/postgres/hints.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace ctxvc::storage::postgres {
namespace {

constexpr size_t kUnsentMax = 4096;
constexpr size_t kPayloadBytesEnough = 7000;  // A payload must be shorter than 8,000 bytes.
constexpr Timeout kGatherFor{10}, kReconnectAfter{100}, kHeartbeat{2000};
constexpr char kEveryone[] = "";

}  // namespace

Hints::Hints(Pool& pool) : pool_(pool), wake_event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (wake_event_ < 0) fail(ErrorCode::kUnavailable, "too many files are open; raise the limit");
  thread_ = std::thread([this] { run(); });
}

Hints::~Hints() {
  is_closing_ = true;
  wake();
  thread_.join();
  close(wake_event_);
}

void Hints::announce(const std::string& owner) {
  const MutexLock lock(unsent_mutex_);
  if (unsent_.empty()) wake();
  unsent_.insert(unsent_.size() < kUnsentMax ? owner : kEveryone);
}

void Hints::listen(const Store::Notice& notice) {
  const MutexLock lock(notice_mutex_);
  notice_ = notice;
}

void Hints::run() {
  while (!is_closing_) {
    try {
      converse(*pool_.connect());
    } catch (const Error&) {
      announce(kEveryone);  // The hints that were being sent are lost.
      std::this_thread::sleep_for(kReconnectAfter);
    }
  }
}

void Hints::converse(Connection& connection) {
  connection.run({"LISTEN ctxvc"});
  deliver(kEveryone);
  for (bool is_last = false; !is_last;) {
    is_last = is_closing_;
    for (std::string payload; !(payload = take_payload()).empty();) {
      connection.run(
          {"SELECT pg_notify('ctxvc', encode($1, 'escape'))", {Parameter::bytes(payload)}});
      std::this_thread::sleep_for(kGatherFor);
      if (payload.size() < kPayloadBytesEnough) break;
    }
    for (const std::string& payload : connection.notifications()) {
      std::vector<std::string> owners = absl::StrSplit(payload, ',');
      owners.pop_back();
      for (const std::string& owner : owners) deliver(absl::HexStringToBytes(owner));
    }
    if (!is_last && !wait(connection.socket(), kHeartbeat)) {
      if (connection.run({"SHOW transaction_read_only"}).bytes(0, 0) != "off") return;
    }
  }
}

// Takes unsent owners off the queue, and writes each in hexadecimal followed by a comma.
std::string Hints::take_payload() {
  const MutexLock lock(unsent_mutex_);
  std::string payload;
  while (!unsent_.empty() && payload.size() < kPayloadBytesEnough) {
    payload += absl::BytesToHexString(unsent_.extract(unsent_.begin()).value()) + ',';
  }
  return payload;
}

void Hints::deliver(std::string_view owner) {
  const MutexLock lock(notice_mutex_);
  if (notice_) notice_(owner);
}

bool Hints::wait(int socket, Timeout timeout) const {
  pollfd wanted[] = {{socket, POLLIN}, {wake_event_, POLLIN}};
  const int ready = poll(wanted, std::size(wanted), static_cast<int>(timeout.count()));
  eventfd_t wakes = 0;
  eventfd_read(wake_event_, &wakes);
  return ready != 0;
}

void Hints::wake() const { eventfd_write(wake_event_, 1); }

}  // namespace ctxvc::storage::postgres
