#include "rpc/wire/operations.h"

#include "rpc/wire/field_form.h"

namespace ctxvc::wire {

Operation::Operation(capnp::InterfaceSchema::Method method)
    : method(method), name(copy(method.getProto().getName())) {
  for (const auto annotation : method.getProto().getAnnotations()) {
    const Annotation id{annotation.getId()};
    if (id == Annotation::kNamed) name = copy(annotation.getValue().getText());
    if (id == Annotation::kOrder) order = Order{annotation.getValue().getEnum()};
    if (id == Annotation::kPower) power = Power{annotation.getValue().getEnum()};
  }
}

std::vector<Operation> list_operations() {
  std::vector<Operation> operations;
  for (const auto method : capnp::Schema::from<Store>().getMethods())
    operations.emplace_back(method);
  return operations;
}

}  // namespace ctxvc::wire
