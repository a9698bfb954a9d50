#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <stop_token>

#include "engine/modules/job.h"

namespace ctxvc::jobs {

// Runs the jobs' steps in the contexts whose jobs the sweep has leased. While a step's requests are
// in flight, no lock is held and no thread waits.
class Runner {
 public:
  using Warn = std::function<void(const std::string&)>;

  // The engine and the client must outlive the runner.
  Runner(Engine& engine, http_client::Client& client, std::vector<std::unique_ptr<Job>> jobs,
         Warn warn);

  // Queues a context. Thread-safe. If the queue is full, the context is skipped, and the sweep
  // offers it again when the lease on its jobs expires.
  void add(const ContextId& context);

  // Waits until there is work, and does all that is ready. Only one thread at a time may call
  // `work` or `is_idle`.
  void work(const std::stop_token& stop);
  bool is_idle();

 private:
  struct Answered;
  struct Inbox;
  // The state of one job in one context, while a step is in flight or the job is backing off.
  struct JobState {
    bool is_under_way = false;
    Time held_until;
    int failures = 0;
  };
  using Place = std::pair<ContextId, Job*>;

  void visit(const ContextId& context);
  // Each returns when the job should next be planned.
  Time advance(Transaction& transaction, Job& job);
  Time finish(Transaction& transaction, Job& job, const Step& step,
              std::span<const http_client::Reply> replies);
  Time hold_back(const Place& place, Time now, const Done& done);
  void receive(Answered& answered);

  Engine& engine_;
  http_client::Client& client_;
  std::vector<std::unique_ptr<Job>> jobs_;
  Warn warn_;
  std::shared_ptr<Inbox> inbox_;  // Replies may come after the runner has gone.
  std::map<Place, JobState> states_;
  std::map<Job*, Time> warned_at_;
  size_t under_way_ = 0;
};

}  // namespace ctxvc::jobs
