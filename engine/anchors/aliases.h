#pragma once

#include "engine/anchors/phrases.h"
#include "engine/reading/reading.h"

namespace ctxvc::anchors {

// The spellings in the alias table, as a reading has it, each with its ids as meanings.
struct Aliases {
  Phrases spellings;
  size_t fingerprint = 0;  // Zero if there is no table.

  size_t memory_bytes() const { return spellings.memory_bytes(); }
};

// Empty unless the policy has anchors, and its table is a live object in the knowledge layer that
// is neither personal nor unverified. It is parsed once, and cached with the table's value.
std::shared_ptr<const Aliases> aliases_in(const Reading& reading, const policy::Policy& policy);

}  // namespace ctxvc::anchors
