#pragma once

#include "rpc/http/routes.h"

namespace ctxvc::http {

// `watch` as server-sent events. Its arguments are the body, or for GET, the query. An event's id
// is a cursor, so `Last-Event-ID` resumes. It ends when the token stops being valid.
kj::Promise<void> stream_events(Site& site, Exchange& exchange);

// Checks the token again after a call has waited. Returns the error answer if it is no longer
// valid.
kj::Promise<std::optional<gateway::Answer>> lapse_of_token(Site& site, const Exchange& exchange);

}  // namespace ctxvc::http
