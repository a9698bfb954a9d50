#include "tests/simulation/cluster.h"

#include <thread>

#include "base/error.h"

namespace ctxvc::testing {

void Interleaver::choose_next() {
  if (!unfinished_.empty()) running_ = unfinished_[dice_() % unfinished_.size()];
  chosen_.notify_all();
}

void Interleaver::run(const std::vector<std::function<void()>>& actors) {
  std::vector<std::jthread> threads;
  const MutexLock starting(mutex_);
  for (size_t actor = 0; actor < actors.size(); ++actor) {
    unfinished_.push_back(actor);
    threads.emplace_back([&, actor] {
      MutexLock lock(mutex_);
      while (running_ != actor) chosen_.wait(lock);
      lock.unlock();
      actors[actor]();
      lock.lock();
      std::erase(unfinished_, actor);
      choose_next();
    });
  }
  choose_next();
}

void Interleaver::yield() {
  MutexLock lock(mutex_);
  // Mostly an actor goes on, so that whole operations fit between two calls of another.
  if (unfinished_.empty() || dice_() % 6 != 0) return;
  const size_t self = running_;
  choose_next();
  while (running_ != self) chosen_.wait(lock);
}

void ClusterConnection::reach_server() {
  cluster_.interleaver.yield();
  ++cluster_.calls;
  if (happens(cluster_.rows.is_synced() ? 2000 : 6)) {
    ++cluster_.failovers;
    ++cluster_.server_run;
    cluster_.writes_undone += cluster_.rows.is_synced() ? 0 : 1;
    cluster_.rows.lose_unsynced_writes();
  }
  if (happens(1000)) fail(ErrorCode::kUnavailable, "the database is away");
  server_run_ = cluster_.server_run;
}

std::optional<std::string> ClusterConnection::get(std::string_view key) {
  reach_server();
  return cluster_.rows.get(key);
}

void ClusterConnection::get_many(std::span<const std::string> keys, const Visitor& visit) {
  reach_server();
  cluster_.rows.get_many(keys, visit);
}

void ClusterConnection::scan(const storage::Range& range, const Visitor& visit) {
  constexpr size_t kStretchRows = 16;
  for (storage::Range rest = range;;) {
    reach_server();
    size_t rows = 0;
    bool goes_on = true;
    std::string last;
    cluster_.rows.scan(rest, [&](std::string_view key, std::string_view value) {
      last = key;
      return (goes_on = visit(key, value)) && ++rows < kStretchRows;
    });
    if (!goes_on || rows < kStretchRows) return;
    rest.first = last + '\0';
  }
}

bool ClusterConnection::write(const storage::Batch& batch) {
  reach_server();
  if (!cluster_.rows.write(batch)) return false;
  is_in_doubt_ = happens(25);
  if (is_in_doubt_) fail(ErrorCode::kOutcomeUnknown, "the standby did not answer");
  cluster_.rows.sync();
  return true;
}

void ClusterConnection::sync() {
  try {
    if (is_in_doubt_) std::ignore = write({});
  } catch (const Error& error) {
    throw Error(ErrorCode::kOutcomeUnknown, error.what());
  }
}

}  // namespace ctxvc::testing
