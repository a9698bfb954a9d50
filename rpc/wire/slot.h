#pragma once

#include <capnp/any.h>
#include <capnp/schema.h>

#include <cstdint>
#include <optional>

namespace ctxvc::wire {

// The precomputed location of a field in its struct. Cap'n Proto's dynamic API looks that up in the
// schema on every read, which costs several times as much as printing the value. A group's fields
// are located in the struct that declares the group.
class Slot {
 public:
  using Holder = capnp::AnyStruct::Reader;

  // Throws kFailed for a type that the protocol has no use for, or a default other than zero.
  explicit Slot(capnp::StructSchema::Field field);
  // The slot of a list's element, read as the first field of a struct. The encoding allows that for
  // every type but `Bool`, for which this throws kFailed.
  static Slot first(capnp::Type type);

  // False for a null pointer, and for a member of a union that is not the active one.
  bool is_set(Holder holder) const {
    if (case_ && load(holder, case_place_, 16) != *case_) return false;
    return width_bits_ > 0 || !pointer(holder).isNull();
  }

  // For a number, a `Bool` or an enum.
  uint64_t bits(Holder holder) const { return load(holder, place_, width_bits_); }
  bool is_zero(Holder holder) const { return width_bits_ > 0 && bits(holder) == 0; }

  // Null if the struct is from an older schema that lacks the field.
  capnp::AnyPointer::Reader pointer(Holder holder) const {
    const auto pointers = holder.getPointerSection();
    return place_ < pointers.size() ? pointers[place_] : capnp::AnyPointer::Reader();
  }

 private:
  explicit Slot(capnp::Type type);

  static uint64_t load(Holder holder, size_t place, size_t width_bits) {
    const auto data = holder.getDataSection();
    if ((place + 1) * width_bits > 8 * data.size()) return 0;
    const size_t first_bit = place * width_bits;
    if (width_bits == 1) return data[first_bit / 8] >> first_bit % 8 & 1;
    uint64_t bits = 0;
    for (size_t i = width_bits / 8; i-- > 0;) bits = bits << 8 | data[first_bit / 8 + i];
    return bits;
  }

  uint32_t width_bits_;           // Zero for a pointer.
  uint32_t place_ = 0;            // In multiples of its width.
  std::optional<uint16_t> case_;  // In a union, the member's discriminant.
  uint32_t case_place_ = 0;
};

}  // namespace ctxvc::wire
