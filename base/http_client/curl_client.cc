#include "base/http_client/curl_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <map>
#include <thread>

#include "base/error.h"
#include "base/mutex.h"

namespace ctxvc::http_client {
namespace {

template <auto kRelease>
struct Release {
  void operator()(auto* resource) const { kRelease(resource); }
};

// The replies to one `send`. Its transfers share ownership, and `done` runs when the last one ends.
struct Group {
  Group(size_t size, Client::Done done) : replies(size), done(std::move(done)) {}
  ~Group() { done(std::move(replies)); }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  std::vector<Reply> replies;
  Client::Done done;
};

class Transfer {
 public:
  Transfer(Request request, std::shared_ptr<Group> group, size_t place)
      : request_(std::move(request)), group_(std::move(group)), reply_(group_->replies[place]) {
    reply_.failure = "the daemon is stopping";
  }

  // Returns null, and records the reason in the reply, if the request can't be sent.
  CURL* prepare() {
    if (request_.json) {
      request_.headers.insert(request_.headers.end(),
                              {{"Content-Type", "application/json"}, {"Expect", ""}});
    }
    for (const auto& [name, value] : request_.headers) {
      const std::string line = fmt::format("{}: {}", name, value);
      if (line.find_first_of("\r\n") != std::string::npos) return abandon("a header has two lines");
      headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    }
    easy_.reset(curl_easy_init());
    CURL* easy = easy_.get();
    if (easy == nullptr) return abandon("libcurl can't start a request");
    const long timeout_ms = std::chrono::ceil<std::chrono::milliseconds>(request_.timeout).count();
    curl_easy_setopt(easy, CURLOPT_URL, request_.url.c_str());
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "ctxvc");
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, std::max(timeout_ms, 1L));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    // Without this, a request that times out waits for its DNS lookup, and blocks all the others.
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &Transfer::receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
    if (request_.json) {
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t(request_.json->size()));
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request_.json->data());
    }
    return easy;
  }

  CURL* abandon(std::string why) {
    reply_ = {.failure = std::move(why)};
    return nullptr;
  }

  void finish(CURLcode code) {
    if (code != CURLE_OK) {
      abandon(code == CURLE_WRITE_ERROR
                  ? fmt::format("its reply is over {} bytes", request_.reply_bytes_max)
              : code == CURLE_OPERATION_TIMEDOUT
                  ? "it took over " + format_duration(request_.timeout)
                  : curl_easy_strerror(code));
      reply_.is_late = code == CURLE_OPERATION_TIMEDOUT;
      return;
    }
    long status = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &retry_after_s);
    constexpr curl_off_t kRetryAfterSecondsMax = curl_off_t{24} * 60 * 60;
    reply_.failure.clear();
    reply_.status = static_cast<int>(status);
    reply_.retry_after =
        std::chrono::seconds(std::clamp<curl_off_t>(retry_after_s, 0, kRetryAfterSecondsMax));
  }

 private:
  static size_t receive(char* bytes, size_t, size_t count, Transfer* transfer) {
    std::string& body = transfer->reply_.body;
    if (body.size() + count > transfer->request_.reply_bytes_max) return 0;
    body.append(bytes, count);
    return count;
  }

  Request request_;
  std::shared_ptr<Group> group_;
  Reply& reply_;
  std::unique_ptr<curl_slist, Release<curl_slist_free_all>> headers_;
  std::unique_ptr<CURL, Release<curl_easy_cleanup>> easy_;
};

class CurlClient final : public Client {
 public:
  ~CurlClient() override {
    if (!multi_) return;
    thread_.request_stop();
    curl_multi_wakeup(multi_.get());
  }

  void send(std::vector<Request> requests, Done done) override {
    const auto group = std::make_shared<Group>(requests.size(), std::move(done));
    const MutexLock lock(mutex_);
    if (!multi_) {
      curl_global_init(CURL_GLOBAL_DEFAULT);
      multi_.reset(curl_multi_init());
      thread_ = std::jthread([this](const std::stop_token& stop) { drive(stop); });
    }
    for (size_t place = 0; place < requests.size(); ++place) {
      arrived_.push_back(std::make_unique<Transfer>(std::move(requests[place]), group, place));
    }
    curl_multi_wakeup(multi_.get());
  }

 private:
  using Transfers = std::map<CURL*, std::unique_ptr<Transfer>>;

  void drive(const std::stop_token& stop) {
    constexpr int kIdleWaitMs = 60'000;
    Transfers running;
    while (!stop.stop_requested()) {
      start_arrived(running);
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
        const auto ended = running.extract(message->easy_handle);
        ended.mapped()->finish(message->data.result);
        curl_multi_remove_handle(multi_.get(), ended.key());
      }
      curl_multi_poll(multi_.get(), nullptr, 0, kIdleWaitMs, nullptr);
    }
    for (const auto& [easy, transfer] : running) curl_multi_remove_handle(multi_.get(), easy);
  }

  void start_arrived(Transfers& running) {
    MutexLock lock(mutex_);
    auto arrived = std::exchange(arrived_, {});
    lock.unlock();
    for (std::unique_ptr<Transfer>& transfer : arrived) {
      CURL* easy = running.size() < kRequestsUnderWayMax
                       ? transfer->prepare()
                       : transfer->abandon("too many requests are under way");
      if (easy == nullptr) continue;
      curl_multi_add_handle(multi_.get(), easy);
      running.emplace(easy, std::move(transfer));
    }
  }

  Mutex mutex_;
  std::vector<std::unique_ptr<Transfer>> arrived_ GUARDED_BY(mutex_);
  std::unique_ptr<CURLM, Release<curl_multi_cleanup>> multi_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Client> make_curl_client() { return std::make_unique<CurlClient>(); }

}  // namespace ctxvc::http_client
