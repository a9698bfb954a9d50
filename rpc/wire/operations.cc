#include "rpc/wire/operations.h"

#include <algorithm>

#include "rpc/wire/field_form.h"

namespace ctxvc::wire {

namespace {

bool is_given(const Member& member, capnp::DynamicStruct::Builder request) {
  const auto holder = holder_of(member, request).asReader();
  if (member.type.isText()) return holder.get(member.field).as<capnp::Text>().size() > 0;
  return holder.has(member.field, capnp::HasMode::NON_DEFAULT);
}

}  // namespace

Operation::Operation(capnp::InterfaceSchema::Method method)
    : method(method), name(json_name(method)) {
  std::optional<Effect> given;
  for (const auto annotation : method.getProto().getAnnotations()) {
    const Annotation id{annotation.getId()};
    const auto value = annotation.getValue();
    if (id == Annotation::kPower) power = Power{value.getEnum()};
    if (id == Annotation::kNeeds) needs = Authority{value.getEnum()};
    if (id == Annotation::kEffect) given = Effect{value.getEnum()};
    if (id == Annotation::kOrder) order = Order{value.getEnum()};
    if (id == Annotation::kReadsWithout) reads_without = copy(value.getText());
    if (id == Annotation::kReadsWith) reads_with = copy(value.getText());
    if (id == Annotation::kSlow) is_slow = true;
  }
  effect = given                             ? *given
           : power <= Power::READ            ? Effect::READ
           : member("request_id") != nullptr ? Effect::KEYED
                                             : Effect::ONCE;
}

const Member* Operation::member(std::string_view name) const {
  const std::vector<Member>& members = members_of(method.getParamType());
  const auto found = std::ranges::find(members, name, &Member::name);
  return found == members.end() ? nullptr : &*found;
}

bool Operation::only_lists(capnp::DynamicStruct::Builder request) const {
  return !reads_without.empty() && !is_given(*member(reads_without), request);
}

bool Operation::only_reads(capnp::DynamicStruct::Builder request) const {
  return effect == Effect::READ || only_lists(request) ||
         (!reads_with.empty() && is_given(*member(reads_with), request));
}

std::string_view Operation::ambient_member() const {
  for (const std::string_view each : {"branch", "rev", "to"}) {
    if (member(each) != nullptr) return each;
  }
  return {};
}

std::vector<Operation> list_operations() {
  std::vector<Operation> operations;
  for (const auto method : capnp::Schema::from<Store>().getMethods())
    operations.emplace_back(method);
  return operations;
}

}  // namespace ctxvc::wire
