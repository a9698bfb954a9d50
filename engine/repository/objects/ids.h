#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/fixed_bytes.h"

namespace ctxvc {

using CommitId = FixedBytes<32, struct CommitTag>;
// Opaque, and never used twice, so it is also the context's incarnation.
using ContextId = FixedBytes<16, struct ContextTag>;

// Random, so the same in every copy of a context.
using ErasureId = FixedBytes<16, struct ErasureTag>;

// Random, so the same on every branch and in every copy of a context.
enum class MessageId : uint64_t {};

// Numbers what a context holds (commits, refs, notes) in the order of writing, so a commit's is
// greater than its parents'. It is an address in this store: never hashed, never shown.
enum class Serial : uint64_t { kNone = 0 };

// The address of a value: the serial of what wrote it, and a slot.
enum class ValueId : uint64_t { kNone = 0 };

inline constexpr int kSlotBits = 24;
constexpr ValueId value_id(Serial writer, uint64_t slot) {
  return ValueId{raw(writer) << kSlotBits | slot};
}
constexpr Serial writer_of(ValueId id) { return Serial{raw(id) >> kSlotBits}; }
constexpr uint64_t slot_of(ValueId id) { return raw(id) & ((uint64_t{1} << kSlotBits) - 1); }
constexpr Serial next(Serial serial) { return Serial{raw(serial) + 1}; }

}  // namespace ctxvc
