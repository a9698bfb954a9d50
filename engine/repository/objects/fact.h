#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/time.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc {

// The numbers of these enums are stored and hashed. Both ranks rise with strength.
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
  ValueId source{};  // The part after the authority.
  ValueId span{};
  ValueId when{};  // A condition, as JSON. The fact applies only where and while it holds.
  Authority authority = Authority::kApi;
  Trust trust = Trust::kVerified;
  Layer layer = Layer::kSession;
  Standing standing = Standing::kLive;  // As recorded. `standing_at` has the last word.
  bool pii = false;
  bool observed_at_given = false;
  bool overrides = false;  // A person put it here, so it wins over whatever is inherited.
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

// The attributes that a merge and a diff compare as they are. The others are values, which compare
// by their bytes, or say when and how it was written. Naming every member here, and in the encoder,
// makes a new one fail to compile until it has its place.
inline auto plain_attributes(const Fact& fact) {
  const auto& [value, source, span, when, authority, trust, layer, standing, pii, observed_at_given,
               overrides, priority, confidence, kind, decay, turn, observed_at, valid_until,
               derived_from] = fact;
  return std::tie(authority, trust, layer, pii, priority, confidence, kind);
}

using FactPtr = std::shared_ptr<const Fact>;

// The point from which a state is read. What is live and what it weighs depend on nothing else.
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

// Below this, a fact is at most inferred, and waits for review.
inline constexpr double kConfidenceWithoutReview = 0.85;

// From when a verified fact reads as inferred, or kNever: a preference does so near its expiry.
Time doubted_from(const Fact& fact);
inline Trust trust_at(const Fact& fact, Time time) {
  return time >= doubted_from(fact) ? Trust::kInferred : fact.trust;
}

// Whether two facts are one write, but for what the scheduler or a policy has since recorded
// about it. Null is a missing fact.
bool same_write(const Fact* a, const Fact* b);

}  // namespace ctxvc
