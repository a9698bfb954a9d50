#pragma once

#include "engine/operations/write.h"
#include "engine/sources/fetch.h"

// A refresh has two halves, so that nothing is held while its requests are under way.
namespace ctxvc {

struct RefreshRequest {
  std::string_view context;
  std::vector<std::string_view> sources;
  WriteOptions options;
};

struct RefreshPlan {
  ContextId context;
  uint64_t epoch = 0;
  std::vector<sources::Fetch> fetches;
};

struct Refreshed {
  Committed committed;
  std::vector<sources::FieldReport> fields;
};

RefreshPlan plan_refresh(Engine& engine, const RefreshRequest& request,
                         const sources::Endpoints& endpoints);

// `replies` answer `requests_of(plan.fetches)`. Throws kUnavailable if the context has been
// replaced, or has forgotten anything, since the plan.
Outcome<Refreshed> finish_refresh(Engine& engine, const RefreshRequest& request,
                                  const RefreshPlan& plan, std::span<const web::Reply> replies);

}  // namespace ctxvc
