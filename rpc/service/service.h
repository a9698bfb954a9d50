#pragma once

#include "rpc/service/call.h"

namespace ctxvc {

// The `Store` of schemas/ctxvc.capnp. The parts and the handlers must outlive it.
capnp::Capability::Client make_service(ServiceParts& parts, const Handlers& handlers,
                                       CallOrigin origin = {});

// A `Store` that answers every call with `unavailable`, for connections past the limit.
capnp::Capability::Client make_overloaded_service();

}  // namespace ctxvc
