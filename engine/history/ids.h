#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

namespace ctxvc {

template <size_t kSize, typename Tag>
struct FixedBytes {
  std::array<char, kSize> bytes{};

  std::string_view view() const { return {bytes.data(), kSize}; }
  std::string hex() const { return to_hex(view()); }
  auto operator<=>(const FixedBytes&) const = default;
};

using Digest = FixedBytes<32, struct DigestTag>;
using CommitId = FixedBytes<32, struct CommitTag>;
using Salt = FixedBytes<16, struct SaltTag>;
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

template <typename Id>
constexpr uint64_t raw(Id id) {
  return static_cast<uint64_t>(id);
}

inline constexpr int kSlotBits = 24;
constexpr ValueId value_id(Serial writer, uint64_t slot) {
  return ValueId{raw(writer) << kSlotBits | slot};
}
constexpr Serial writer_of(ValueId id) { return Serial{raw(id) >> kSlotBits}; }
constexpr uint64_t slot_of(ValueId id) { return raw(id) & ((uint64_t{1} << kSlotBits) - 1); }
constexpr Serial next(Serial serial) { return Serial{raw(serial) + 1}; }

}  // namespace ctxvc
