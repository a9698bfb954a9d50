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

// How one daemon gets along with the others on a shared store: it repeats the work that they
// overtake, takes turns with them at a busy context, and hears of their writes. Thread-safe.
class Peers {
 public:
  using OnChange = std::function<void(std::string_view name)>;

  // The work that one thread is doing inside `repeat`.
  struct Call {
    std::set<std::string, std::less<>> checked;  // Names whose headers it has seen.
    uint64_t saves = 0;
    bool has_lost = false;
    std::optional<ContextId> reserved;
    bool keeps_reservation = false;  // Over several saves.
    const Peers* owner = nullptr;
  };

  Peers(storage::Store& store, Random& random, OnChange on_change);
  ~Peers();

  // As `Repository::retrying`, or `Repository::resuming` if `resumes`.
  void repeat(const std::function<void()>& work, bool resumes);
  // Null outside `repeat`.
  Call* call();
  // Notes that the call has compared this context's header with the stored one.
  void mark_checked(const std::string& name);

  // Makes a batch of this context fail while another has claimed it, and ends this call's claim.
  void respect_reservation(storage::Batch& batch, const ContextId& context);
  // Call once that batch is written.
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
  std::map<std::string, std::string, std::less<>> followed_ GUARDED_BY(mutex_);  // Names, by owner.
};

}  // namespace ctxvc
