#pragma once

#include <capnp/dynamic.h>

#include <span>
#include <string>
#include <string_view>

// The JSON form of any struct of the protocol, by the rules at the top of schemas/ctxvc.capnp.
// Driven by the schema alone, so a new operation needs no code here.
namespace ctxvc::wire {

// One line of JSON.
std::string to_json(capnp::DynamicStruct::Reader message);

// The pages of one answer as a single document: lists and data are joined, `next` is dropped, and
// every other field comes from the first page.
std::string to_json(std::span<const capnp::DynamicStruct::Reader> pages);

// Fills `message` from a JSON object; a `null` counts as absent, except in a field that holds
// JSON. Throws kInvalid with the line, the column and the path of the first mistake, an unknown
// or repeated field included. `what` names the document to the user.
void from_json(std::string_view document, std::string_view what,
               capnp::DynamicStruct::Builder message);

}  // namespace ctxvc::wire
