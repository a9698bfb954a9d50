#pragma once

#include <capnp/dynamic.h>

#include <optional>
#include <string>
#include <vector>

#include "rpc/wire/field_form.h"
#include "rpc/wire/slot.h"

namespace ctxvc::wire {

// One member of the JSON object that a struct appears as.
struct Member {
  std::string name;
  std::vector<Field> flat;     // The `$flat` fields on the way to it, outermost first.
  std::optional<Field> group;  // The union, if `field` is the value of one.
  Field field;
  capnp::Type type;

  // What its annotations say. On a list, they describe each element.
  enum class Spelling { kPlain, kJson, kTime, kDuration, kHex } spelling;
  bool keyed;
  bool omits_zero;

  // Precomputed for the printer, which may print a member a million times in one answer.
  std::vector<Slot> flat_slots;
  Slot slot;
  std::vector<std::string> enumerants;  // Their names, by number.
};

// A struct's members, in the order in which they are printed. In a keyed list, the first is the
// key. The reader, the printer and the OpenAPI document all use this, so they can't disagree.
const std::vector<Member>& members_of(capnp::StructSchema schema);

// The struct that has the member's field: `message`, or one inside it.
capnp::DynamicStruct::Builder holder_of(const Member& member,
                                        capnp::DynamicStruct::Builder message);

}  // namespace ctxvc::wire
