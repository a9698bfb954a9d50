#include "engine/modules/health/alert_sender.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/json_writer.h"
#include "engine/context/reading/journal_views.h"

namespace ctxvc::health {
namespace {

constexpr size_t kLinesPerStepMax = 10;
constexpr Duration kBackOffFirst = std::chrono::seconds(1);
constexpr Duration kBackOffMax = std::chrono::minutes(5);
constexpr Duration kRetryAfterMax = std::chrono::hours(1);

// The fact's key is left out, because an erasure can't reach the receiver's copy.
json::Object to_json(const Alert& alert) {
  const Notice& notice = alert.notice;
  const bool is_context = !alert.context.empty();
  json::Object out;
  out.add("id", alert.id).add("kind", name_of(notice.kind)).add("time", format_time(alert.time));
  out.add(is_context ? "context" : "prefix", is_context ? alert.context : alert.prefix);
  out.add("message", explanation_of(alert));
  out.add_if_any("receipt", raw(notice.erasure)).add_if_any("detector", notice.detector);
  out.add_if_any("certificate", alert.certificate);
  if (const auto& breach = alert.breach) {
    out.add("value", breach->value).add("threshold", breach->threshold).add("count", breach->count);
  }
  return out;
}

// Whether the request's body was rejected, so that sending it again is useless. Other errors, such
// as a wrong secret or address, may be fixed at the receiver, and are retried.
bool is_refused_for_good(const http_client::Reply& reply) {
  return reply.failure.empty() &&
         (reply.status == 400 || reply.status == 413 || reply.status == 422);
}

}  // namespace

void AlertSender::log(const std::vector<Alert>& alerts) {
  for (size_t i = 0; i < std::min(alerts.size(), kLinesPerStepMax); ++i) {
    warn_(fmt::format("alert {} ({}): {}", name_of(alerts[i].notice.kind), alerts[i].id,
                      explanation_of(alerts[i])));
  }
  if (alerts.size() > kLinesPerStepMax)
    warn_(fmt::format("{} more alerts began", alerts.size() - kLinesPerStepMax));
}

void AlertSender::give_up(size_t count, std::string_view why) {
  if (count == 0) return;
  alerts_.count_undelivered(count);
  warn_(fmt::format("{} alerts will not reach the webhook: {}", count, why));
}

void AlertSender::send() {
  post_ = std::make_shared<Post>();
  post_->alerts = std::min(queue_.size(), kBatchMax);
  json::Array list;
  for (size_t i = 0; i < post_->alerts; ++i) list.add(to_json(queue_[i]));
  client_.send({{.url = webhook_->url,
                 .headers = webhook_->headers,
                 .json = json::Object().add("alerts", list).json(),
                 .timeout = webhook_->timeout}},
               [post = post_](std::vector<http_client::Reply> replies) {
                 const MutexLock lock(post->mutex);
                 post->reply = std::move(replies.front());
               });
}

void AlertSender::handle_reply(const http_client::Reply& reply, size_t sent) {
  if (reply.succeeded() || is_refused_for_good(reply)) {
    if (!reply.succeeded()) give_up(sent, reply.problem());
    queue_.erase(queue_.begin(), queue_.begin() + static_cast<ptrdiff_t>(sent));
    back_off_ = {};
    overflows_ = false;
    return;
  }
  if (back_off_ == Duration::zero())
    warn_(fmt::format("the webhook failed, and will be tried again: {}", reply.problem()));
  back_off_ = std::clamp(2 * back_off_, kBackOffFirst, kBackOffMax);
  next_try_ = clock_.now() + std::max(back_off_, std::min(reply.retry_after, kRetryAfterMax));
}

void AlertSender::step() {
  std::vector<Alert> begun = alerts_.take_untold();
  log(begun);
  if (!webhook_) return;
  for (Alert& alert : begun) {
    if (queue_.size() < kQueueMax) {
      queue_.push_back(std::move(alert));
      continue;
    }
    alerts_.count_undelivered(1);
    if (!std::exchange(overflows_, true))
      warn_("the webhook's queue is full, and loses new alerts");
  }

  if (const std::shared_ptr<Post> post = post_) {
    const MutexLock lock(post->mutex);
    if (!post->reply) return;
    handle_reply(*post->reply, post->alerts);
    post_ = nullptr;
  }
  const Time now = clock_.now();
  give_up(std::erase_if(queue_, [&](const Alert& it) { return it.time + kGiveUpAfter < now; }),
          "it has failed for a day");
  // The second test is for a clock that has gone back.
  if (!queue_.empty() && (now >= next_try_ || next_try_ - now > kRetryAfterMax)) send();
}

}  // namespace ctxvc::health
