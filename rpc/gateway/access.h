#pragma once

#include <capnp/dynamic.h>

#include "engine/repository/catalog/access_tokens.h"
#include "rpc/wire/operations.h"

namespace ctxvc::gateway {

// Throws kDenied unless `grant` allows this request. It also rewrites the request for the grant:
// its author, its default source and, for a listing, its prefix. It looks only at the request, so a
// refusal reveals nothing of what is stored.
void apply_grant(const Grant& grant, const wire::Operation& operation,
                 capnp::DynamicStruct::Builder request);

// Throws kDenied unless the grant may spend the providers' keys.
void require_use_of_providers(const Grant& grant);

}  // namespace ctxvc::gateway
