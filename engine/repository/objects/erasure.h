#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "engine/repository/objects/cuts.h"

namespace ctxvc {

// One `forget` in one context: its receipt, its work order, and in the end its entry in the
// ledger that `verify` checks. It holds places, never a text or an unsalted hash of one.
struct Erasure {
  enum class Scope : uint8_t { kKey, kText, kContext };
  enum class Status : uint8_t { kHidden, kRestored, kErased };

  // What is left of a value that was erased in part.
  struct Remainder {
    ValueId id;
    Digest digest;  // Under its new salt.
    Cuts cuts;
  };

  Serial serial{};
  ErasureId id;  // The same in every context that the `forget` reached, and in their copies.
  Scope scope = Scope::kKey;
  Status status = Status::kHidden;
  std::string key;
  ValueId author{};
  ValueId reason{};
  Time requested_at;
  Time erase_at;
  Time settled_at = kNever;  // When it was erased or restored.

  std::vector<ValueId> whole;            // In order, as is the next.
  std::vector<ValueId> partial;          // Those that hold one of the texts.
  std::map<ValueId, Cuts> pending_cuts;  // Of those that are hidden, and not yet overwritten.
  std::vector<Remainder> remainders;

  privacy::Bounds bounds = privacy::Bounds::kWholeWords;
  // The strings in the key's versions that a policy spells out, such as `cancelled`. Their copies
  // were left. Each is given by its version, and its number among that value's traces.
  std::set<std::pair<ValueId, uint64_t>> common_texts;
  bool began_here = false;   // Rather than in another copy of the context.
  size_t prefix_length = 0;  // The `forget` was of this much of the context's name, as a prefix.

  std::string encode() const;
  static Erasure decode(Serial serial, std::string_view row);
};

// The cuts that its stored values have had.
std::map<ValueId, Cuts> cuts_made(const std::vector<Erasure>& erasures);

}  // namespace ctxvc
