#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/time.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc {

// The numbers of these enums are stored and hashed, so they must not change. `Authority` and
// `Trust` go from weakest to strongest.
enum class Authority : uint8_t { kWeb, kModel, kApi, kUser };
enum class Trust : uint8_t { kUnverified, kInferred, kVerified };
enum class Layer : uint8_t { kSession, kTask, kKnowledge };
enum class Standing : uint8_t { kLive, kExpired, kFaded, kDeprecated };

std::string_view name_of(Authority authority);
std::string_view name_of(Trust trust);
std::string_view name_of(Layer layer);
std::string_view name_of(Standing standing);

// weight = base × factor ^ (turns since it was written). Below `floor`, the fact has faded.
struct Decay {
  double base = 1;
  double factor = 1;
  double floor = 0;

  bool operator==(const Decay&) const = default;
};

// The exact version of a fact or message that another fact was made from.
struct Input {
  std::string name;  // A key, or a message's id in hexadecimal.
  ValueId value;

  bool operator==(const Input&) const = default;
};

// A fact carries its own decay, so it reads the same whatever the rules become.
struct Fact {
  ValueId value{};
  ValueId source{};  // The part of the source's name that follows the authority.
  ValueId span{};
  ValueId when{};  // A condition, as JSON. The fact applies only where and while it holds.
  Authority authority = Authority::kApi;
  Trust trust = Trust::kVerified;
  Layer layer = Layer::kSession;
  // As last recorded. `standing_at` gives the current standing.
  Standing standing = Standing::kLive;
  bool pii = false;
  bool observed_at_given = false;
  bool overrides = false;  // Set by a person's decision, so it wins over any inherited fact.
  int32_t priority = 0;
  double confidence = 1;
  std::string kind;
  Decay decay;
  uint64_t turn = 0;
  Time observed_at;
  Time valid_until = kNever;
  std::vector<Input> derived_from;

  bool operator==(const Fact&) const = default;
};

// The attributes that a merge and a diff compare directly. The other members either refer to
// values, which are compared by their bytes, or say when and how the fact was written. Every member
// is named here and in the encoder, so adding one breaks the build until both handle it.
inline auto plain_attributes(const Fact& fact) {
  const auto& [value, source, span, when, authority, trust, layer, standing, pii, observed_at_given,
               overrides, priority, confidence, kind, decay, turn, observed_at, valid_until,
               derived_from] = fact;
  return std::tie(authority, trust, layer, pii, priority, confidence, kind);
}

using FactPtr = std::shared_ptr<const Fact>;

// The turn and time at which a state is read. They alone decide which of its facts are live, and
// their weights.
struct Moment {
  uint64_t turn;
  Time time;
};

double weight_at(const Fact& fact, uint64_t turn);
// The first turn at which the fact has faded, if it ever does.
std::optional<uint64_t> fading_turn(const Fact& fact);
Standing standing_at(const Fact& fact, Moment moment);
inline bool is_live(const Fact& fact, Moment moment) {
  return standing_at(fact, moment) == Standing::kLive;
}

// A fact with less confidence than this is at most `inferred`, and waits for review.
inline constexpr double kConfidenceWithoutReview = 0.85;

// The time from which a verified fact reads as inferred, or kNever. That happens to a preference
// shortly before it expires.
Time doubted_from(const Fact& fact);
inline Trust trust_at(const Fact& fact, Time time) {
  return time >= doubted_from(fact) ? Trust::kInferred : fact.trust;
}

// Whether two facts come from the same write, ignoring what the scheduler or a policy has since
// recorded about it. Null stands for a missing fact.
bool same_write(const Fact* a, const Fact* b);

}  // namespace ctxvc
