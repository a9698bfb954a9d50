#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/fixed_bytes.h"

namespace ctxvc {

using CommitId = FixedBytes<32, struct CommitTag>;
// Opaque, and never reused, so a context that is dropped and created again has a different id.
using ContextId = FixedBytes<16, struct ContextTag>;

// Random, so the same in every copy of a context.
using ErasureId = FixedBytes<16, struct ErasureTag>;

// Random, so the same in every copy of a context. It says nothing about the content.
using AttachmentId = FixedBytes<16, struct AttachmentTag>;

// Random, so the same in every copy of a context. It says nothing about the person.
using LabelId = FixedBytes<8, struct LabelTag>;

// Random, so the same on every branch and in every copy of a context.
enum class MessageId : uint64_t {};

// Numbers a context's commits, refs and notes in the order of writing, so a commit's serial is
// greater than its parents'. It is an address in this store only, and is never hashed or shown.
enum class Serial : uint64_t { kNone = 0 };

// The address of a value: the serial of the commit or other row that wrote it, and a slot, which
// numbers that writer's values.
enum class ValueId : uint64_t { kNone = 0 };

inline constexpr int kSlotBits = 24;
constexpr ValueId value_id(Serial writer, uint64_t slot) {
  return ValueId{raw(writer) << kSlotBits | slot};
}
constexpr Serial writer_of(ValueId id) { return Serial{raw(id) >> kSlotBits}; }
constexpr uint64_t slot_of(ValueId id) { return raw(id) & ((uint64_t{1} << kSlotBits) - 1); }
constexpr Serial next(Serial serial) { return Serial{raw(serial) + 1}; }

}  // namespace ctxvc
