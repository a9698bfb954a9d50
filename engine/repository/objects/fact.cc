#include "engine/repository/objects/fact.h"

#include <array>
#include <cmath>

namespace ctxvc {

std::string_view name_of(Authority authority) {
  return std::array{"web", "model", "api", "user"}.at(raw(authority));
}

std::string_view name_of(Trust trust) {
  return std::array{"unverified", "inferred", "verified"}.at(raw(trust));
}

std::string_view name_of(Layer layer) {
  return std::array{"session", "task", "knowledge"}.at(raw(layer));
}

std::string_view name_of(Standing standing) {
  return std::array{"live", "expired", "faded", "deprecated"}.at(raw(standing));
}

double weight_at(const Fact& fact, uint64_t turn) {
  const uint64_t age = turn > fact.turn ? turn - fact.turn : 0;
  return fact.decay.base * std::pow(fact.decay.factor, static_cast<double>(age));
}

std::optional<uint64_t> fading_turn(const Fact& fact) {
  const auto [base, factor, floor] = fact.decay;
  if (base < floor) return fact.turn;
  if (floor <= 0 || factor >= 1) return std::nullopt;
  // The logarithms may round either way, so check the estimate against the weight itself.
  uint64_t turn = fact.turn + static_cast<uint64_t>(std::log(floor / base) / std::log(factor));
  if (weight_at(fact, turn) >= floor) ++turn;
  if (weight_at(fact, turn) >= floor) ++turn;
  return turn;
}

Standing standing_at(const Fact& fact, Moment moment) {
  if (fact.standing != Standing::kLive) return fact.standing;
  if (moment.time >= fact.valid_until) return Standing::kExpired;
  const auto fades = fading_turn(fact);
  return fades && moment.turn >= *fades ? Standing::kFaded : Standing::kLive;
}

Time doubted_from(const Fact& fact) {
  constexpr Duration kNearExpiry = std::chrono::hours(2);
  const bool applies =
      fact.valid_until != kNever && fact.trust == Trust::kVerified && fact.kind == "preference";
  return applies ? std::max(fact.valid_until, Time()) - kNearExpiry : kNever;
}

bool same_write(const Fact* a, const Fact* b) {
  if (a == b) return true;
  if (a == nullptr || b == nullptr || a->value != b->value) return false;
  if ((a->standing == Standing::kDeprecated) != (b->standing == Standing::kDeprecated)) {
    return false;
  }
  Fact levelled = *a;
  levelled.standing = b->standing;
  levelled.decay = b->decay;
  levelled.layer = b->layer;
  levelled.pii = b->pii;
  return levelled == *b;
}

}  // namespace ctxvc
