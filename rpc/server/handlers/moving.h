#pragma once

#include "engine/bundle/transfers.h"
#include "rpc/server/handlers/handlers.h"

// The handlers that move a context. The last two keep their place between calls in `transfers`.
namespace ctxvc::handlers {

void inventory(Engine& engine, wire::ContextRequest::Reader request,
               Answer<wire::Inventory> answer);
void send_bundle(bundle::Transfers& transfers, wire::BundleRequest::Reader request,
                 Answer<wire::BundlePart> answer);
void take_bundle(bundle::Transfers& transfers, wire::UnbundleRequest::Reader request,
                 Answer<wire::Unbundled> answer);

}  // namespace ctxvc::handlers
