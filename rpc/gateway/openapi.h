#pragma once

#include <span>
#include <string>

#include "rpc/wire/operations.h"

namespace ctxvc::gateway {

// The OpenAPI 3.1 document of the HTTP interface. Its shapes come from the schema by the rules of
// the JSON form, and its descriptions are the schema's comments.
std::string openapi_document(std::span<const wire::Operation> operations);

}  // namespace ctxvc::gateway
