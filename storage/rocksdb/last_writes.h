#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <string_view>

namespace ctxvc::storage {

// Where in the log each owner's last batch ends (see `Batch::owner`). Owners are hashed to a fixed
// number of stripes, so the answer may be too late, but is never too early. Thread-safe.
class LastWrites {
 public:
  // Call `begin` before a batch can become visible, and `end` afterwards, with a sequence number
  // that is at least the batch's own.
  void begin(std::string_view owner) { ++stripe_of(owner).writers; }
  void end(std::string_view owner, uint64_t sequence) {
    Stripe& stripe = stripe_of(owner);
    for (uint64_t known = stripe.sequence; known < sequence;)
      stripe.sequence.compare_exchange_weak(known, sequence);
    --stripe.writers;
  }

  // Whether every visible batch of this owner ends at or before `sequence`.
  bool is_within(std::string_view owner, uint64_t sequence) {
    const Stripe& stripe = stripe_of(owner);
    return stripe.writers == 0 && stripe.sequence <= sequence;
  }

 private:
  struct Stripe {
    std::atomic<uint64_t> sequence = 0;
    std::atomic<uint32_t> writers = 0;
  };

  Stripe& stripe_of(std::string_view owner) {
    return stripes_[std::hash<std::string_view>()(owner) % stripes_.size()];
  }

  std::array<Stripe, 4096> stripes_;
};

}  // namespace ctxvc::storage
