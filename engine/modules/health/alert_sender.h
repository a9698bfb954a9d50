#pragma once

#include <functional>

#include "base/http_client/client.h"
#include "base/mutex.h"
#include "engine/modules/health/alerts.h"

namespace ctxvc::health {

// Writes new alerts to the log, and posts them to the webhook. Use it from one thread. It never
// blocks.
class AlertSender {
 public:
  static constexpr Duration kPause = std::chrono::milliseconds(250);
  static constexpr size_t kQueueMax = 1000;
  static constexpr size_t kBatchMax = 100;
  static constexpr Duration kGiveUpAfter = std::chrono::days(1);

  // `warn` writes to the log. It is never given a user's text.
  AlertSender(const Clock& clock, Alerts& alerts, http_client::Client& client,
              std::optional<WebhookSettings> webhook, std::function<void(const std::string&)> warn)
      : clock_(clock),
        alerts_(alerts),
        client_(client),
        webhook_(std::move(webhook)),
        warn_(std::move(warn)) {}

  // Call this every `kPause`.
  void step();
  // Whether a request is under way, or its answer is yet to be seen by `step`.
  bool is_sending() const { return post_ != nullptr; }

 private:
  // Shared with the client's thread, which may answer after this object has gone.
  struct Post {
    size_t alerts = 0;  // How many alerts were sent, from the front of the queue.
    Mutex mutex;
    std::optional<http_client::Reply> reply GUARDED_BY(mutex);
  };

  void log(const std::vector<Alert>& alerts);
  void send();
  void handle_reply(const http_client::Reply& reply, size_t sent);
  void give_up(size_t count, std::string_view why);

  const Clock& clock_;
  Alerts& alerts_;
  http_client::Client& client_;
  const std::optional<WebhookSettings> webhook_;
  const std::function<void(const std::string&)> warn_;
  std::deque<Alert> queue_;
  std::shared_ptr<Post> post_;
  Duration back_off_{};  // Zero unless the last try failed.
  Time next_try_;
  bool overflows_ = false;
};

}  // namespace ctxvc::health
