#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/mutex.h"

namespace ctxvc {

// Who makes a call: the holder of an access token, or the operator, who has none.
struct CallerId {
  std::string token_id;

  bool is_operator() const { return token_id.empty(); }
  auto operator<=>(const CallerId&) const = default;
};

// A fixed number of slots, such as workers or connections, shared out between callers.
//
// A token may take a slot only while it holds fewer than three times as many as are free. So one
// token gets at most three quarters of them, two greedy ones settle at three sevenths each, and
// some are left for a newcomer. This is Choudhury and Hahne's dynamic threshold, which needs no
// setting for each tenant. The operator may take any free slot. Thread-safe.
class FairShare {
 public:
  // Gives its slot back when it is destroyed, which must be before the `FairShare` is.
  class Slot {
   public:
    Slot(Slot&& other) noexcept;
    Slot& operator=(Slot&& other) noexcept;
    ~Slot();

    const CallerId& caller() const { return caller_; }

   private:
    friend FairShare;
    Slot(FairShare& all, CallerId caller) : all_(&all), caller_(std::move(caller)) {}

    FairShare* all_;
    CallerId caller_;
  };

  explicit FairShare(size_t slots) : free_(slots) {}

  // Empty if no slot is free, or the caller has its share.
  std::optional<Slot> try_take(const CallerId& caller);
  size_t held_by(const CallerId& caller) const;

 private:
  mutable Mutex mutex_;
  size_t free_ GUARDED_BY(mutex_);
  std::map<CallerId, size_t> held_ GUARDED_BY(mutex_);  // Only those who hold some.
};

}  // namespace ctxvc
