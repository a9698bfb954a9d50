#include "rpc/wire/struct_form.h"

#include <unordered_map>

namespace ctxvc::wire {
namespace {

Member::Spelling spelling_of(const Field& field) {
  using enum Member::Spelling;
  if (annotated(field, Annotation::kJson)) return kJson;
  if (annotated(field, Annotation::kTime)) return kTime;
  if (annotated(field, Annotation::kDuration)) return kDuration;
  return annotated(field, Annotation::kHex) ? kHex : kPlain;
}

std::vector<std::string> enumerants_of(capnp::Type type) {
  if (type.isList()) type = type.asList().getElementType();
  if (!type.isEnum()) return {};
  std::vector<std::string> names;
  for (const auto enumerant : type.asEnum().getEnumerants()) names.push_back(json_name(enumerant));
  return names;
}

void add_members(capnp::StructSchema schema, std::vector<Field>& flat, std::vector<Member>& out) {
  for (const Field declared : schema.getFields()) {
    if (annotated(declared, Annotation::kFlat)) {
      flat.push_back(declared);
      add_members(declared.getType().asStruct(), flat, out);
      flat.pop_back();
      continue;
    }
    const auto value = union_value(declared);
    const Field field = value.value_or(declared);
    out.push_back({.name = json_name(declared),
                   .flat = flat,
                   .group = value ? std::optional(declared) : std::nullopt,
                   .field = field,
                   .type = field.getType(),
                   .spelling = spelling_of(field),
                   .keyed = annotated(field, Annotation::kKeyed),
                   .omits_zero = !value && omits_zero(field),
                   .flat_slots = std::vector<Slot>(flat.begin(), flat.end()),
                   .slot = Slot(field),
                   .enumerants = enumerants_of(field.getType())});
  }
}

}  // namespace

const std::vector<Member>& members_of(capnp::StructSchema schema) {
  // Cached, because schemas are constant, and walking one costs more than printing its struct.
  thread_local std::unordered_map<uint64_t, std::vector<Member>> known;
  const auto [entry, is_new] = known.try_emplace(schema.getProto().getId());
  if (std::vector<Field> flat; is_new) add_members(schema, flat, entry->second);
  return entry->second;
}

capnp::DynamicStruct::Builder holder_of(const Member& member,
                                        capnp::DynamicStruct::Builder message) {
  for (const Field& field : member.flat) message = message.get(field).as<capnp::DynamicStruct>();
  return member.group ? message.get(*member.group).as<capnp::DynamicStruct>() : message;
}

}  // namespace ctxvc::wire
