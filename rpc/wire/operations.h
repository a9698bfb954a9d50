#pragma once

#include <capnp/dynamic.h>

#include <string>
#include <vector>

#include "rpc/wire/struct_form.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::wire {

// A method of `Store`, with what the schema's annotations say about it. The service, the access
// checks, failover and the clients' tables all use this.
struct Operation {
  explicit Operation(capnp::InterfaceSchema::Method method);

  // Finds a member of the request by its name in JSON. Null if there is none.
  const Member* member(std::string_view name) const;
  // Whether the request only lists, because it lacks the member that `reads_without` names.
  bool only_lists(capnp::DynamicStruct::Builder request) const;
  bool only_reads(capnp::DynamicStruct::Builder request) const;
  // The member that a client fills in with its current branch. Empty if there is none.
  std::string_view ambient_member() const;

  capnp::InterfaceSchema::Method method;
  std::string name;  // The name in the command, over HTTP and in metrics.
  Power power = Power::OPERATOR;
  Authority needs = Authority::UNSET;
  Effect effect = Effect::ONCE;
  Order order = Order::CONTEXT;
  std::string reads_without;
  std::string reads_with;
  bool is_slow = false;
};

// Indexed by the methods' ordinals.
std::vector<Operation> list_operations();

}  // namespace ctxvc::wire
