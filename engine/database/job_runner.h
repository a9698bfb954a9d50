#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <stop_token>

#include "engine/modules/job.h"

namespace ctxvc::jobs {

// Takes the jobs' steps in the contexts that the sweep has claimed. No lock is held, and no thread
// waits, while a request is under way.
class Runner {
 public:
  using Warn = std::function<void(const std::string&)>;

  // The engine and the client must outlive it.
  Runner(Engine& engine, http_client::Client& client, std::vector<std::unique_ptr<Job>> jobs,
         Warn warn);

  // Thread-safe. One that finds no room comes again when its claim has run out.
  void add(const ContextId& context);

  // Waits for something to do, and does all that is ready. For one thread at a time, as is the
  // next.
  void work(const std::stop_token& stop);
  bool is_idle();

 private:
  struct Answered;
  struct Inbox;
  // One job in one context, while it is under way or held back.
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
