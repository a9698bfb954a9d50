#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "engine/history/ids.h"
#include "engine/privacy/redactor.h"

namespace ctxvc {

// One `forget` in one context: its receipt, its work order, and in the end its entry in the
// ledger that `verify` checks. It holds references, never a value or an unsalted hash.
struct Erasure {
  enum class Scope : uint8_t { kKey, kText, kContext };
  enum class Status : uint8_t { kHidden, kRestored, kErased };

  // What is left of a value that was erased in part.
  struct Remainder {
    ValueId id;
    Digest digest;  // Under its new salt.
    std::vector<privacy::Redaction::Cut> cuts;
  };

  Serial serial{};
  ErasureId id;
  Scope scope = Scope::kKey;
  Status status = Status::kHidden;
  std::string key;
  ValueId author{};
  ValueId reason{};
  Time requested_at;
  Time erase_at;
  Time settled_at = kNever;  // When it was erased or restored.

  // The texts to cut out, each as a JSON string. They are values, so a later erasure reaches them.
  std::vector<ValueId> texts;
  std::vector<ValueId> whole;    // In order, as is the next.
  std::vector<ValueId> partial;  // Those that hold one of the texts.
  std::vector<Remainder> remainders;

  std::string encode() const;
  static Erasure decode(Serial serial, std::string_view row);
};

}  // namespace ctxvc
