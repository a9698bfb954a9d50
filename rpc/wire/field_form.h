#pragma once

#include <capnp/schema.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "rpc/wire/text.h"

// How a field appears in JSON, according to the schema. All code that reads, writes or describes
// the JSON form shares this. The top of schemas/ctxvc.capnp has the rules.
namespace ctxvc::wire {

using Field = capnp::StructSchema::Field;

// The C++ generator gives annotations no names. `capnp compile -ocapnp` prints these ids.
enum class Annotation : uint64_t {
  kJson = 0x8751120fa84ffc11,
  kKeyed = 0xe253c7088fbf5e9b,
  kFlat = 0x8f6a59d609f59558,
  kOptional = 0xe9451ad78adb9039,
  kTime = 0xbc975d51c42724fc,
  kDuration = 0xa4a28548d566aa31,
  kHex = 0xf50bd790be28f917,
  kNamed = 0x99335bcd9f768302,
  kNeeds = 0xafd9f87c7d6fc9a7,
  kNamesContext = 0xc3eb7eec2dffa019,
  kBound = 0xf98f9884a9dc1019,
  kInsteadOfContext = 0x8e8714f5157c5961,
  kEffect = 0xbcc261523cd8d24e,
  kReadsWithout = 0xb6dd30893858051f,
  kReadsWith = 0x88f66061985ecc4d,
  kSlow = 0xa1c222246de24483,
  kOrder = 0x8e4dc3e7910a0241,
  kPower = 0xfc9072a0d16167d8,
};

// On a list, the annotation describes each element.
inline bool annotated(const Field& field, Annotation wanted) {
  for (const auto annotation : field.getProto().getAnnotations()) {
    if (annotation.getId() == static_cast<uint64_t>(wanted)) return true;
  }
  return false;
}

inline bool omits_zero(const Field& field) {
  return annotated(field, Annotation::kOptional) || annotated(field, Annotation::kTime) ||
         annotated(field, Annotation::kDuration);
}

inline std::string snake_case(std::string_view camel_case) {
  std::string name;
  for (const char letter : camel_case) {
    if (letter >= 'A' && letter <= 'Z') name += '_';
    name += letter;
  }
  return ascii_lower(name);
}

// The name in JSON of a field, a method or an enumerant.
template <typename Named>
std::string json_name(const Named& named) {
  for (const auto annotation : named.getProto().getAnnotations()) {
    if (annotation.getId() == static_cast<uint64_t>(Annotation::kNamed))
      return copy(annotation.getValue().getText());
  }
  return snake_case(view(named.getProto().getName()));
}

// The name of the enumerant, and of the member of a union, that stands for "not given".
inline constexpr std::string_view kUnset = "unset";

// A union of `unset` and `value` appears in JSON as its value. If `field` is such a union, this
// returns its `value` member.
inline std::optional<Field> union_value(const Field& field) {
  if (!field.getProto().isGroup()) return std::nullopt;
  return field.getType().asStruct().getFieldByName("value");
}

// Accepts any letter case. Throws kInvalid, with the choices, if there is none.
inline capnp::EnumSchema::Enumerant enumerant_named(capnp::EnumSchema schema,
                                                    std::string_view word) {
  std::vector<std::string> names;
  for (const auto enumerant : schema.getEnumerants()) {
    if (json_name(enumerant) == kUnset) continue;
    if (names.emplace_back(json_name(enumerant)) == ascii_lower(word)) return enumerant;
  }
  const std::vector<std::string_view> choices(names.begin(), names.end());
  refuse("{} is not one of the choices; {}", in_quotes(word), suggest(word, choices));
}

// The protocol's zero means "none". The Unix epoch is a common way to say "long ago", so it is sent
// as 1 us.
inline int64_t to_wire(Time time) {
  const int64_t microseconds = time.time_since_epoch().count();
  return microseconds == 0 ? 1 : microseconds;
}

}  // namespace ctxvc::wire
