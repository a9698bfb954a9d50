#pragma once

#include <capnp/dynamic.h>

#include "engine/repository/catalog/access_tokens.h"
#include "rpc/wire/operations.h"

namespace ctxvc::gateway {

// Throws kDenied unless `grant` allows this request, and then makes the request the grant's: its
// author, its default source, and for a listing, its prefix. It looks at the request alone, so a
// refusal tells nothing of what is stored.
void apply_grant(const Grant& grant, const wire::Operation& operation,
                 capnp::DynamicStruct::Builder request);

}  // namespace ctxvc::gateway
