#pragma once

#include <algorithm>
#include <memory>

#include "engine/repository/objects/erasure.h"

namespace ctxvc {

// An erasure in its grace period. Reads apply it as they load values, and so return exactly what
// will remain once it is final.
struct PendingErasure {
  Erasure erasure;
  mutable Time alerted_at;
  // Finds the hidden text in new writes. It is built by the first write that needs it.
  mutable std::shared_ptr<const privacy::Redactor> hidden_texts;

  bool covers(ValueId id) const {
    return std::ranges::binary_search(erasure.whole, id) ||
           std::ranges::binary_search(erasure.partial, id);
  }
  bool hides_key(std::string_view key) const { return !key.empty() && erasure.key == key; }
};

}  // namespace ctxvc
