#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/mutex.h"
#include "engine/modules/rollouts/red_window.h"
#include "engine/modules/rollouts/scope_shares.h"

namespace ctxvc::rollouts {

// Something that red validations may be the fault of.
struct CircuitId {
  // In the order of suspicion.
  enum class Kind : uint8_t { kCanary, kSharedLink, kOwnLink, kPolicy };

  Kind kind;
  ContextId parent;  // Zeros for a policy.
  ContextId scope;   // The holder if it has children, and otherwise zeros.
  uint64_t tag = 0;
  // Conversations share a circuit only if their breakers are alike.
  std::tuple<double, Duration, uint64_t, uint64_t> settings;

  auto operator<=>(const CircuitId&) const = default;
};

// What a link led to.
struct Target {
  std::string rev;
  CommitId commit;

  bool operator==(const Target&) const = default;
};

// The breaker's state for each of them, in memory. Thread-safe.
class Circuits {
 public:
  struct Sample {
    ContextId reader;
    ContextId holder;  // Of the link or the policy.
    std::string_view rev;
    CommitId commit;
    bool is_red = false;
    Time time;
    std::string_view name;  // The reader's.
  };
  struct Trip {
    CircuitId id;
    std::set<ContextId> holders;
    Target bad;
    std::optional<Target> good;  // The last that was seen to do well.
    Time suspect_since;          // Failing that, a change after this time is to blame.
    bool is_new = true;          // Otherwise it is open, and these holders have come since.
  };

  // With no `given` rules, the circuit keeps those that it has, which at first are the defaults.
  void add(const CircuitId& id, const policy::Breaker* given, const Sample& sample);
  bool is_open(const CircuitId& id);

  // Closes those that have recovered, and lists those that call for a fallback.
  std::vector<CircuitId> review(Time now);
  // Empty if an earlier fallback has made it wait, or if the red validations are the doing of one
  // of the `scopes`, as `ScopeShares` judges it. Follow it with one of the next two.
  std::optional<Trip> trip(const CircuitId& id, Time now, std::span<const std::string> scopes,
                           const std::optional<std::string>& audience);
  // Its holders have fallen back. Circuits that had the same red readers start afresh.
  void open(const Trip& trip);
  // There was nothing to fall back to, so it waits for another span.
  void postpone(const CircuitId& id);

 private:
  struct Circuit {
    policy::Breaker rules;  // The latest that were given, without the template.
    RedWindow window;
    ScopeShares shares;
    Time last_seen;
    std::set<ContextId> holders;  // Those that would have to fall back.
    bool is_open = false;

    ContextId first_reader;
    bool has_more_readers = false;

    Target current;
    Time current_since;
    uint64_t samples = 0;       // Of `current`.
    bool is_disgraced = false;  // The share has been too high under it.
    uint64_t green_run = 0;
    std::optional<Target> good;

    void note_if_good();
  };

  void make_room() REQUIRES(mutex_);

  Mutex mutex_;
  std::map<CircuitId, Circuit> circuits_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::rollouts
