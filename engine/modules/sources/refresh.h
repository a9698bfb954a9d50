#pragma once

#include "engine/context/writing/write.h"
#include "engine/modules/sources/fetch.h"

// A refresh is planned and finished in separate calls, so that no lock or thread is held while its
// requests are in flight.
namespace ctxvc::sources {

struct RefreshRequest {
  std::string_view context;
  std::vector<std::string_view> sources;
  WriteOptions options;
};

struct RefreshPlan {
  ContextId context;
  uint64_t epoch = 0;
  std::vector<Fetch> fetches;
};

struct Refreshed {
  Committed committed;
  std::vector<FieldReport> fields;
};

RefreshPlan plan_refresh(Engine& engine, const RefreshRequest& request, const Endpoints& endpoints);

// `replies` answer `requests_of(plan.fetches)`. Throws kUnavailable if the context has been
// replaced, or has forgotten anything, since the plan.
Outcome<Refreshed> finish_refresh(Engine& engine, const RefreshRequest& request,
                                  const RefreshPlan& plan,
                                  std::span<const http_client::Reply> replies);

}  // namespace ctxvc::sources
