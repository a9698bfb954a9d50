#include "engine/context/writing/arbitration.h"

#include <array>

namespace ctxvc {

Ruling arbitrate(const Dispute& dispute) {
  using enum Decision::Verdict;
  using enum Decision::Ground;
  const Fact& current = dispute.current;
  const Fact& offered = dispute.offered;
  if (dispute.critical) return {kHeld, kCritical};
  const auto ruled = [&](bool offer_wins, Decision::Ground ground) -> Ruling {
    if (offer_wins) return {kReplaced, ground};
    return dispute.forced ? Ruling{kReplaced, kForced} : Ruling{kKept, ground};
  };
  if (offered.authority != current.authority) {
    return ruled(offered.authority > current.authority, kAuthority);
  }
  if (offered.observed_at_given && current.observed_at_given &&
      offered.observed_at != current.observed_at) {
    return ruled(offered.observed_at > current.observed_at, kLaterObservation);
  }
  return ruled(dispute.offered_is_later, kLaterCommit);
}

std::string_view name_of(Decision::Verdict verdict) {
  return std::array{"kept", "replaced", "held"}.at(raw(verdict));
}

std::string_view name_of(Decision::Ground ground) {
  return std::array{"authority", "later_commit", "later_observation",
                    "critical",  "forced",       "resolved"}
      .at(raw(ground));
}

}  // namespace ctxvc
