#include "rpc/wire/stream.h"

#include <fcntl.h>
#include <kj/async-unix.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ctxvc::wire {
namespace {

using Observer = kj::UnixEventPort::FdObserver;
using Piece = kj::ArrayPtr<const kj::byte>;

constexpr size_t kBufferBytes = 16 * 1024;
// Answers are larger than requests, and a client has few connections.
constexpr size_t kAnswerBufferBytes = 64 * 1024;

class Stream final : public kj::AsyncIoStream {
 public:
  Stream(kj::UnixEventPort& events, kj::AutoCloseFd socket, End end)
      : events_(events),
        socket_(kj::mv(socket)),
        end_(end),
        observer_(events, socket_, Observer::OBSERVE_READ),
        buffer_(kj::heapArray<char>(end == End::kClient ? kAnswerBufferBytes : kBufferBytes)) {}

  // Flush the buffer: its bytes have already been reported as written.
  ~Stream() noexcept {
    if (!is_blocked_) {
      queue_.assign(1, {unsent_.data(), unsent_.size()});
      send_some();
    }
  }

  kj::Promise<size_t> tryRead(void* out, size_t bytes_min, size_t bytes_max) override {
    return read_more(static_cast<char*>(out), 0, bytes_min, bytes_max);
  }

  kj::Promise<void> write(const void* bytes, size_t size) override {
    const Piece piece(static_cast<const kj::byte*>(bytes), size);
    return write({&piece, 1});
  }

  kj::Promise<void> write(kj::ArrayPtr<const Piece> pieces) override {
    size_t size = unsent_.size();
    for (const Piece piece : pieces) size += piece.size();
    if (size > kBufferBytes || is_blocked_) {
      return write_through({pieces.begin(), pieces.end()});
    }
    if (unsent_.empty())
      flush_ = kj::evalLast([this] { start_sending({}); }).eagerlyEvaluate(nullptr);
    for (const Piece piece : pieces) unsent_.append(piece.asChars().begin(), piece.size());
    return kj::READY_NOW;
  }

  kj::Promise<void> whenWriteDisconnected() override { return observer_.whenWriteDisconnected(); }

  void shutdownWrite() override {
    wants_shutdown_ = true;
    start_sending({});
  }

 private:
  kj::Promise<size_t> read_more(char* out, size_t done, size_t bytes_min, size_t bytes_max) {
    const auto again = [=, this, &done](kj::Promise<void> ready) {
      return ready.then([=, this] { return read_more(out, done, bytes_min, bytes_max); });
    };
    if (is_blocked_ && end_ == End::kServer) return again(once_unblocked());
    while (true) {
      const size_t taken = unread_.copy(out + done, bytes_max - done);
      unread_.remove_prefix(taken);
      done += taken;
      if (done >= bytes_min) return done;
      if (readable_) return again(*std::exchange(readable_, std::nullopt));

      const bool direct = bytes_min - done >= buffer_.size();
      const size_t wanted = direct ? bytes_max - done : buffer_.size();
      const ssize_t got =
          ::recv(socket_, direct ? out + done : buffer_.begin(), wanted, MSG_DONTWAIT);
      if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) return done;
      // After a short read the socket is empty, and there is no need to ask it again to see that.
      const bool drained =
          got < 0 ? errno == EAGAIN
                  : static_cast<size_t>(got) < wanted && !observer_.atEndHint().orDefault(false);
      if (drained) readable_ = observer_.whenBecomesReadable();
      if (got > 0 && direct) done += got;
      if (got > 0 && !direct) unread_ = {buffer_.begin(), static_cast<size_t>(got)};
    }
  }

  // Writes without copying, so the caller's bytes are in use until the promise resolves.
  kj::Promise<void> write_through(std::vector<Piece> pieces) {
    if (is_blocked_) {
      return once_unblocked().then(
          [this, pieces = kj::mv(pieces)]() mutable { return write_through(kj::mv(pieces)); });
    }
    start_sending(pieces);
    // If the caller cancels part way, its bytes are gone, so the stream must be shut down.
    return once_unblocked().attach(kj::defer([this] {
      if (!is_blocked_) return;
      queue_.clear();
      ::shutdown(socket_, SHUT_RDWR);
    }));
  }

  kj::Promise<void> once_unblocked() {
    return is_blocked_ ? unblocked_.addBranch() : kj::Promise<void>(kj::READY_NOW);
  }

  // Sends what is buffered, and then `pieces`.
  void start_sending(const std::vector<Piece>& pieces) {
    if (is_blocked_ || (unsent_.empty() && pieces.empty() && !wants_shutdown_)) return;
    sending_.swap(unsent_);
    unsent_.clear();
    queue_.assign(1, {sending_.data(), sending_.size()});
    for (const Piece piece : pieces)
      queue_.push_back({const_cast<kj::byte*>(piece.begin()), piece.size()});
    if (send_some()) return;
    is_blocked_ = true;
    // One descriptor can't have two observers, so writability is observed on a duplicate.
    auto copy = kj::heap<kj::AutoCloseFd>(::fcntl(socket_, F_DUPFD_CLOEXEC, 0));
    unblocked_ = kj::evalNow([&] {
                   auto room = kj::heap<Observer>(events_, *copy, Observer::OBSERVE_WRITE);
                   return send_rest(*room).attach(room.attach(kj::mv(copy)));
                 })
                     .catch_([this](kj::Exception&&) { ::shutdown(socket_, SHUT_RDWR); })
                     .then([this] { is_blocked_ = false; })
                     .fork();
  }

  kj::Promise<void> send_rest(Observer& room) {
    return room.whenBecomesWritable().then(
        [this, &room] { return send_some() ? kj::Promise<void>(kj::READY_NOW) : send_rest(room); });
  }

  // Returns whether the queue is now empty. A failed send is not reported here, because a peer that
  // has gone may have answered first. The reading side finds that answer, and then the end.
  bool send_some() {
    while (!queue_.empty()) {
      const msghdr message{.msg_iov = queue_.data(),
                           .msg_iovlen = std::min<size_t>(queue_.size(), IOV_MAX)};
      ssize_t sent = ::sendmsg(socket_, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent < 0 && errno == EAGAIN) return false;
      if (sent < 0 && errno == EINTR) continue;
      if (sent < 0) {
        wants_shutdown_ = true;
        break;
      }
      auto next = queue_.begin();
      for (; next != queue_.end() && next->iov_len <= static_cast<size_t>(sent); ++next)
        sent -= next->iov_len;
      if (sent > 0) *next = {static_cast<char*>(next->iov_base) + sent, next->iov_len - sent};
      queue_.erase(queue_.begin(), next);
    }
    if (wants_shutdown_) ::shutdown(socket_, SHUT_WR);
    return true;
  }

  kj::UnixEventPort& events_;
  kj::AutoCloseFd socket_;
  End end_;
  Observer observer_;

  kj::Array<char> buffer_;
  std::string_view unread_;
  std::optional<kj::Promise<void>> readable_;  // Set while the socket is known to be empty.

  std::string unsent_;
  std::string sending_;
  std::vector<iovec> queue_;
  bool is_blocked_ = false;
  bool wants_shutdown_ = false;
  kj::ForkedPromise<void> unblocked_ = nullptr;
  kj::Promise<void> flush_ = nullptr;
};

}  // namespace

kj::Own<kj::AsyncIoStream> open_stream(kj::UnixEventPort& events, kj::AutoCloseFd socket, End end) {
  return kj::heap<Stream>(events, kj::mv(socket), end);
}

}  // namespace ctxvc::wire
