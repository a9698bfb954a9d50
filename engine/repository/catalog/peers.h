#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/crypto.h"
#include "base/mutex.h"
#include "storage/fwd.h"

namespace ctxvc {

// Coordinates this daemon with the others on a shared store. It retries work that loses a race,
// takes turns with other daemons at a contended context, and passes on the store's hints about
// their writes. Thread-safe.
class Peers {
 public:
  using OnChange = std::function<void(std::string_view name)>;

  // The work that one thread is doing inside `repeat`.
  struct Call {
    std::set<std::string, std::less<>> checked;  // The contexts whose headers it has checked.
    uint64_t saves = 0;
    bool has_lost = false;
    std::optional<ContextId> reserved;
    bool keeps_reservation = false;  // Whether the reservation lasts over several saves.
    const Peers* owner = nullptr;
  };

  Peers(storage::Store& store, Random& random, OnChange on_change);
  ~Peers();

  // Implements `Repository::retrying`, or `Repository::resuming` if `resumes` is set.
  void repeat(const std::function<void()>& work, bool resumes);
  // The current thread's call, or null outside `repeat`.
  Call* call();
  // Notes that the call has compared this context's header with the stored one.
  void mark_checked(const std::string& name);

  // Makes the batch fail while another call has reserved the context. If this call has reserved it,
  // the batch releases the reservation, unless `keeps_reservation` is set.
  void respect_reservation(storage::Batch& batch, const ContextId& context);
  // Call this once that batch is written.
  void wrote(const ContextId& context);

  void follow(const ContextId& context, const std::string& name);

 private:
  void try_often(Call& call, const std::function<void()>& work, bool resumes);
  void reserve(Call& call, const ContextId& context);
  void release(Call& call);
  void hear(std::string_view owner);

  storage::Store& store_;
  Random& random_;
  OnChange on_change_;
  Mutex mutex_;
  // The names of the followed contexts, by `Batch::owner`.
  std::map<std::string, std::string, std::less<>> followed_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc
