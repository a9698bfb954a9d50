#pragma once

#include "rpc/server/handlers/handlers.h"

namespace ctxvc::handlers {

void report_health(Engine& engine, wire::ScopeRequest::Reader request, Answer<wire::Health> answer);
void digest(Engine& engine, wire::ScopeRequest::Reader request, Answer<wire::Digest> answer);

}  // namespace ctxvc::handlers
