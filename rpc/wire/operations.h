#pragma once

#include <capnp/schema.h>

#include <string>
#include <vector>

#include "schemas/ctxvc.capnp.h"

namespace ctxvc::wire {

// A method of `Store`, with what the schema says about it.
struct Operation {
  explicit Operation(capnp::InterfaceSchema::Method method);

  capnp::InterfaceSchema::Method method;
  std::string name;  // As in the command, over HTTP and in metrics.
  Power power = Power::OPERATOR;
  Order order = Order::CONTEXT;
};

// By the methods' numbers.
std::vector<Operation> list_operations();

}  // namespace ctxvc::wire
