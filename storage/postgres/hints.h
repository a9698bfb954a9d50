#pragma once

#include <atomic>
#include <set>
#include <thread>

#include "base/mutex.h"
#include "storage/postgres/pool.h"

namespace ctxvc::storage::postgres {

// Uses LISTEN and NOTIFY to tell other daemons which contexts this one has written to, and to hear
// the same from them. A transaction that notifies holds a server-wide lock until it has committed.
// So hints are not sent by the writes themselves, but afterwards, several at a time, on a separate
// connection. Thread-safe.
class Hints {
 public:
  explicit Hints(Pool& pool);
  ~Hints();

  void announce(const std::string& owner);
  void listen(const Store::Notice& notice);

 private:
  void run();
  void converse(Connection& connection);
  std::string take_payload();
  void deliver(std::string_view owner);
  // Waits until `socket` is readable or `wake` is called. Returns false if `timeout` ends first.
  bool wait(int socket, Timeout timeout) const;
  void wake() const;

  Pool& pool_;
  const int wake_event_;
  std::atomic<bool> is_closing_ = false;
  Mutex unsent_mutex_, notice_mutex_;
  std::set<std::string> unsent_ GUARDED_BY(unsent_mutex_);
  Store::Notice notice_ GUARDED_BY(notice_mutex_);
  std::thread thread_;
};

}  // namespace ctxvc::storage::postgres
