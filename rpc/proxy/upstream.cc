#include "rpc/proxy/upstream.h"

#include <absl/strings/ascii.h>
#include <curl/curl.h>
#include <kj/debug.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <array>

#include "base/error.h"
#include "base/limits.h"

namespace ctxvc::proxy {
namespace {

constexpr size_t kBufferedBytesMax = 16 * 1024;
constexpr long kConnectSecondsMax = 30;
constexpr long kIdleConnectionsMax = 32;

kj::AutoCloseFd require_descriptor(int descriptor) {
  if (descriptor < 0) fail(ErrorCode::kUnavailable, "the daemon is out of file descriptors");
  return kj::AutoCloseFd(descriptor);
}

}  // namespace

// KJ reports a descriptor only when it becomes ready, and libcurl must be told for as long as it
// is. So libcurl's sockets and its timer are in an epoll set of their own, which KJ watches.
class Upstream::Driver {
 public:
  explicit Driver(kj::UnixEventPort& events)
      : observer_(events, ready_, kj::UnixEventPort::FdObserver::OBSERVE_READ) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &Driver::watch);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &Driver::set_alarm);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, kIdleConnectionsMax);
    watch(nullptr, alarm_, CURL_POLL_IN, this, nullptr);
    running_ = run().eagerlyEvaluate(nullptr);
  }
  ~Driver() noexcept { curl_multi_cleanup(multi_); }
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  void add(CURL* easy) {
    curl_multi_add_handle(multi_, easy);
    act(CURL_SOCKET_TIMEOUT, 0);
  }
  void remove(CURL* easy) { curl_multi_remove_handle(multi_, easy); }

 private:
  static int watch(CURL*, curl_socket_t socket, int what, void* driver, void*) {
    const int ready = static_cast<Driver*>(driver)->ready_;
    epoll_event event{
        ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
        {.fd = socket}};
    if (what == CURL_POLL_REMOVE) {
      ::epoll_ctl(ready, EPOLL_CTL_DEL, socket, nullptr);
    } else if (::epoll_ctl(ready, EPOLL_CTL_MOD, socket, &event) != 0) {
      ::epoll_ctl(ready, EPOLL_CTL_ADD, socket, &event);
    }
    return 0;
  }

  static int set_alarm(CURLM*, long milliseconds, void* driver) {
    itimerspec when{};  // Zero would switch it off.
    if (milliseconds >= 0)
      when.it_value = {milliseconds / 1000, milliseconds % 1000 * 1'000'000 + 1};
    return ::timerfd_settime(static_cast<Driver*>(driver)->alarm_, 0, &when, nullptr);
  }

  kj::Promise<void> run() {
    std::array<epoll_event, 64> events;
    const int count = ::epoll_wait(ready_, events.data(), events.size(), 0);
    if (count == 0) return observer_.whenBecomesReadable().then([this] { return run(); });
    for (const epoll_event& each : std::span(events).first(std::max(count, 0))) {
      if (each.data.fd == alarm_.get()) {
        set_alarm(multi_, -1, this);
        act(CURL_SOCKET_TIMEOUT, 0);
      } else {
        act(each.data.fd, ((each.events & ~EPOLLOUT) != 0 ? CURL_CSELECT_IN : 0) |
                              ((each.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
      }
    }
    // The daemon's other connections go first.
    return kj::evalLast([this] { return run(); });
  }

  void act(curl_socket_t socket, int events);

  kj::AutoCloseFd ready_ = require_descriptor(::epoll_create1(EPOLL_CLOEXEC));
  kj::AutoCloseFd alarm_ = require_descriptor(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  kj::UnixEventPort::FdObserver observer_;
  CURLM* multi_ = nullptr;
  kj::Promise<void> running_ = nullptr;
};

class Upstream::CurlTransfer final : public Transfer {
 public:
  CurlTransfer(Driver& driver, kj::Timer& timer, const UpstreamRequest& request)
      : driver_(driver), timer_(timer), timeout_(request.timeout) {
    for (const auto& [name, value] : request.headers)
      sent_headers_ = curl_slist_append(sent_headers_, fmt::format("{}: {}", name, value).c_str());
    sent_headers_ = curl_slist_append(sent_headers_, "Expect:");
    curl_easy_setopt(easy_, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(easy_, CURLOPT_PROTOCOLS_STR, "http,https");
    // With HTTP/2, libcurl keeps megabytes for a stream that is paused.
    curl_easy_setopt(easy_, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, sent_headers_);
    // This asks for no compression, but undoes any that comes.
    curl_easy_setopt(easy_, CURLOPT_ACCEPT_ENCODING, "identity");
    curl_easy_setopt(easy_, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy_, CURLOPT_CONNECTTIMEOUT, kConnectSecondsMax);
    curl_easy_setopt(easy_, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
    // Without this, hanging up waits for a DNS lookup, and blocks the loop.
    curl_easy_setopt(easy_, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy_, CURLOPT_PRIVATE, this);
    curl_easy_setopt(easy_, CURLOPT_HEADERFUNCTION, &CurlTransfer::receive_header);
    curl_easy_setopt(easy_, CURLOPT_HEADERDATA, this);
    curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, &CurlTransfer::receive_body);
    curl_easy_setopt(easy_, CURLOPT_WRITEDATA, this);
    if (request.body) {
      curl_easy_setopt(easy_, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t(request.body->size()));
      curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, request.body->data());
    }
    driver.add(easy_);
  }
  ~CurlTransfer() noexcept override {
    driver_.remove(easy_);
    curl_easy_cleanup(easy_);
    curl_slist_free_all(sent_headers_);
  }
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;

  kj::Promise<void> head() override {
    if (status_ != 0 || is_over_) return kj::READY_NOW;
    return news().then([this] { return head(); });
  }
  int status() const override { return status_; }
  const Headers& headers() const override { return headers_; }
  const std::optional<Failure>& failure() const override { return failure_; }

  kj::Promise<std::string> read() override {
    if (buffer_.empty() && std::exchange(is_paused_, false)) curl_easy_pause(easy_, CURLPAUSE_CONT);
    if (!buffer_.empty() || is_over_) return std::exchange(buffer_, {});
    return news().then([this] { return read(); });
  }

  void end(std::optional<Failure> failure) {
    if (!std::exchange(is_over_, true)) failure_ = std::move(failure);
    wake();
  }

 private:
  kj::Promise<void> news() {
    auto [woken, waker] = kj::newPromiseAndFulfiller<void>();
    waker_ = kj::mv(waker);
    return woken.exclusiveJoin(timer_.afterDelay(timeout_.count() * kj::MICROSECONDS).then([this] {
      end(Failure{"it sent nothing for " + format_duration(timeout_), /*is_late=*/true});
    }));
  }

  void wake() {
    if (waker_.get() != nullptr) waker_->fulfill();
  }

  static size_t receive_header(char* bytes, size_t, size_t count, CurlTransfer* it) {
    const absl::string_view line = absl::StripAsciiWhitespace({bytes, count});
    if (it->status_ != 0) return count;  // A trailer.
    if (const size_t colon = line.find(':'); colon != line.npos) {
      it->headers_.emplace_back(absl::AsciiStrToLower(line.substr(0, colon)),
                                absl::StripAsciiWhitespace(line.substr(colon + 1)));
    } else if (long status = 0; line.empty()) {
      curl_easy_getinfo(it->easy_, CURLINFO_RESPONSE_CODE, &status);
      if (status < 200) it->headers_.clear();
      if (status >= 200) it->status_ = static_cast<int>(status);
      it->wake();
    }
    return count;
  }

  static size_t receive_body(char* bytes, size_t, size_t count, CurlTransfer* it) {
    it->is_paused_ = it->buffer_.size() >= kBufferedBytesMax;
    if (it->is_paused_) return CURL_WRITEFUNC_PAUSE;
    it->buffer_.append(bytes, count);
    it->wake();
    return count;
  }

  Driver& driver_;
  kj::Timer& timer_;
  const Duration timeout_;
  CURL* const easy_ = curl_easy_init();
  curl_slist* sent_headers_ = nullptr;
  kj::Own<kj::PromiseFulfiller<void>> waker_;

  int status_ = 0;
  Headers headers_;
  std::string buffer_;
  bool is_paused_ = false;
  bool is_over_ = false;
  std::optional<Failure> failure_;
};

void Upstream::Driver::act(curl_socket_t socket, int events) {
  int count = 0;
  curl_multi_socket_action(multi_, socket, events, &count);
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    CurlTransfer* transfer = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
    const CURLcode code = message->data.result;
    transfer->end(code == CURLE_OK
                      ? std::nullopt
                      : std::optional(Transfer::Failure{curl_easy_strerror(code),
                                                        code == CURLE_OPERATION_TIMEDOUT}));
  }
}

std::optional<Transfer::Failure> hold_answer(size_t bytes, MemoryCharge& charge) {
  if (bytes > limits::kRequestBytesMax)
    return Transfer::Failure{
        fmt::format("its answer is over {} MiB", limits::kRequestBytesMax / limits::kMiB)};
  // The answer is copied once more on its way to the store.
  return charge.try_resize(2 * bytes) ? std::nullopt
                                      : std::optional(Transfer::Failure{kMemoryBudgetIsFull});
}

kj::Promise<std::optional<Transfer::Failure>> read_whole(Transfer& transfer, std::string& body,
                                                         MemoryCharge& charge) {
  return transfer.read().then(
      [&](const std::string& bytes) -> kj::Promise<std::optional<Transfer::Failure>> {
        if (bytes.empty()) return std::optional(transfer.failure());
        if (auto failure = hold_answer(body.append(bytes).size(), charge)) return failure;
        return read_whole(transfer, body, charge);
      });
}

Upstream::Upstream(kj::UnixEventPort& events, kj::Timer& timer) : events_(events), timer_(timer) {}

Upstream::~Upstream() = default;

void Upstream::start_up() {
  if (!driver_) driver_ = std::make_unique<Driver>(events_);
}

std::unique_ptr<Transfer> Upstream::start(const UpstreamRequest& request) {
  start_up();
  return std::make_unique<CurlTransfer>(*driver_, timer_, request);
}

}  // namespace ctxvc::proxy
