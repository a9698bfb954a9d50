#pragma once

#include <algorithm>
#include <memory>

#include "engine/repository/objects/erasure.h"

namespace ctxvc {

// An erasure in its grace period. Reads see through it exactly what erasing will leave.
struct PendingErasure {
  Erasure erasure;
  mutable Time alerted_at;
  // Knows the hidden text in a new write. The first write that needs it makes it.
  mutable std::shared_ptr<const privacy::Redactor> hidden_texts;

  bool covers(ValueId id) const {
    return std::ranges::binary_search(erasure.whole, id) ||
           std::ranges::binary_search(erasure.partial, id);
  }
  bool hides_key(std::string_view key) const { return !key.empty() && erasure.key == key; }
};

}  // namespace ctxvc
