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

// Identifies a circuit of the breaker: one canary, link or policy that may be causing red
// validations. The "holder" is the context that has the link or the policy.
struct CircuitId {
  // The most suspect kind comes first, and is the first to fall back.
  enum class Kind : uint8_t { kCanary, kSharedLink, kOwnLink, kPolicy };

  Kind kind;
  ContextId parent;  // The link's target. All zeros for a policy.
  ContextId scope;   // The holder if it has children, and otherwise zeros.
  uint64_t tag = 0;
  // The breaker's settings. Conversations share a circuit only if these are equal.
  std::tuple<double, Duration, uint64_t, uint64_t> settings;

  auto operator<=>(const CircuitId&) const = default;
};

// The revision that a link named, and the commit that it resolved to.
struct Target {
  std::string rev;
  CommitId commit;

  bool operator==(const Target&) const = default;
};

// The state of each circuit, in memory. Thread-safe.
class Circuits {
 public:
  struct Sample {
    ContextId reader;
    ContextId holder;  // The context that has the link or the policy.
    std::string_view rev;
    CommitId commit;
    bool is_red = false;
    Time time;
    std::string_view name;  // The reader's name.
  };
  struct Trip {
    CircuitId id;
    std::set<ContextId> holders;
    Target bad;
    std::optional<Target> good;  // The last target that was seen to do well.
    Time suspect_since;          // If `good` is empty, a change after this time is to blame.
    bool is_new = true;  // If false, the circuit was already open, and `holders` are newcomers.
  };

  // Counts one validation. If `given` is null, the circuit keeps its rules, which at first are the
  // defaults.
  void add(const CircuitId& id, const policy::Breaker* given, const Sample& sample);
  bool is_open(const CircuitId& id);

  // Closes the circuits that have recovered, and returns those that need a fallback.
  std::vector<CircuitId> review(Time now);
  // Starts a fallback. Returns nothing if an earlier fallback has reset the circuit, or if
  // `ScopeShares` blames the red validations on a single one of `scopes`. Otherwise follow it with
  // `open` or `postpone`.
  std::optional<Trip> trip(const CircuitId& id, Time now, std::span<const std::string> scopes,
                           const std::optional<std::string>& audience);
  // Call this once the trip's holders have fallen back. Other circuits that had any of the same red
  // readers are reset.
  void open(const Trip& trip);
  // Call this if there was nothing to fall back to. The circuit must stay red for another span.
  void postpone(const CircuitId& id);

 private:
  struct Circuit {
    policy::Breaker rules;  // The latest rules given, without the `minimal` template.
    RedWindow window;
    ScopeShares shares;
    Time last_seen;
    std::set<ContextId> holders;  // Those that would have to fall back.
    bool is_open = false;

    ContextId first_reader;
    bool has_more_readers = false;

    Target current;
    Time current_since;
    uint64_t samples = 0;  // Validations of `current`.
    bool has_been_too_red =
        false;  // The share of red validations has been too high under `current`.
    uint64_t green_run = 0;
    std::optional<Target> good;

    void note_if_good();
  };

  void make_room() REQUIRES(mutex_);

  Mutex mutex_;
  std::map<CircuitId, Circuit> circuits_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::rollouts
