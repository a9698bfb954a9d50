#pragma once

#include "engine/operations/forget.h"
#include "engine/operations/write.h"

// A person's decisions about single facts.
namespace ctxvc {

struct FactRequest {
  std::string_view context;
  std::string_view key;
  WriteOptions options;
  std::string_view source;
};

Outcome<Committed> deprecate(Engine& engine, const FactRequest& request);

struct Restored {
  Committed committed;  // `unchanged` if an erasure was undone, which moves no head.
  std::vector<Receipt> receipts;
};

// Undoes a `forget` of the key, or the one with this receipt, in the context or under the prefix.
// Otherwise makes a deprecated, expired or faded fact live again, as if written now.
Outcome<Restored> restore(Engine& engine, const FactRequest& request, Serial receipt,
                          std::string_view prefix = {});

enum class Resolution { kAccept, kReject, kValue };

// Settles the claim that waits for the key, or else confirms or rejects its doubtful fact.
// `value` is for kValue.
Outcome<Committed> resolve(Engine& engine, const FactRequest& request, Resolution resolution,
                           std::string_view value);

}  // namespace ctxvc
