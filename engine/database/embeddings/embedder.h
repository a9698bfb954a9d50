#pragma once

#include <deque>

#include "engine/database/embeddings/endpoint.h"

namespace ctxvc::embeddings {

// Embeds what is written, in the background. A turn only notes its context here. Each context
// stores how far it has got, so nothing is lost in an outage or a crash. Thread-safe, but only one
// thread may call `step`.
class Embedder {
 public:
  // The engine and the client must outlive it.
  Embedder(Engine& engine, Settings settings, http_client::Client& client)
      : engine_(engine), endpoint_(std::move(settings), client, engine.repository.clock()) {}

  // It should be told of every change.
  void notice(const ChangeNotice& change);

  static constexpr Duration kPause = std::chrono::milliseconds(100);
  // Works until what is left is too little to fill a round of calls, or the endpoint fails.
  void step(const std::stop_token& stop);

  // How many contexts it has yet to look at or to finish.
  size_t backlog() const;

  Endpoint& endpoint() { return endpoint_; }

 private:
  void list_all_if_due();
  // Returns whether there may be more to do at once.
  bool work_one_round(search::ModelId model, const std::stop_token& stop);
  Wanted step_in(const ContextId& id, const Step& step, const Known& known);
  std::optional<ContextId> take_next();
  void queue(const ContextId& id);

  Engine& engine_;
  Endpoint endpoint_;

  mutable Mutex mutex_;
  // These two have the same contexts. They take turns, so that a long one holds up no other.
  std::deque<ContextId> queue_ GUARDED_BY(mutex_);
  std::set<ContextId> queued_ GUARDED_BY(mutex_);
  // The rest of a pass over the whole store, for what was written before or by another daemon.
  std::vector<ContextId> unchecked_ GUARDED_BY(mutex_);
  std::optional<Time> listed_at_ GUARDED_BY(mutex_);
  size_t in_hand_ GUARDED_BY(mutex_) = 0;
};

}  // namespace ctxvc::embeddings
