#pragma once

#include "engine/repository/history/journal.h"

namespace ctxvc {

struct Ruling {
  Decision::Verdict verdict;
  Decision::Ground ground;
};

struct Dispute {
  const Fact& current;
  const Fact& offered;  // For a removal, a placeholder fact with the remover's source.
  bool critical = false;
  bool forced = false;
  bool offered_is_later = true;  // In the order of commits.
};

// Decides who wins when two sources give a live key different values. Every write path uses this.
Ruling arbitrate(const Dispute& dispute);

std::string_view name_of(Decision::Verdict verdict);
std::string_view name_of(Decision::Ground ground);

}  // namespace ctxvc
