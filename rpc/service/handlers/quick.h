#pragma once

#include "rpc/service/call.h"

namespace ctxvc::handlers {

// Whether a call may run on the event loop. Each limit here is about a millisecond's work.

bool is_quick_commit(Database& database, wire::CommitRequest::Reader request);
bool is_quick_begin(Database& database, wire::BeginCallRequest::Reader request);
bool is_quick_render(Database& database, wire::RenderRequest::Reader request);
bool is_quick_show(Database& database, wire::ShowRequest::Reader request);
bool is_quick_get(Database& database, wire::GetRequest::Reader request);

template <typename Request>
bool is_small(Request request) {
  return request.totalSize().wordCount <= 128 * 1024 / sizeof(capnp::word);
}

template <typename Request>
bool is_quick_write(Database& database, Request request) {
  return is_small(request) &&
         database.is_at_hand(context_of(request), wire::view(request.getOptions().getBranch()), "");
}

}  // namespace ctxvc::handlers
