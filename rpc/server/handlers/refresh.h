#pragma once

#include <memory>
#include <optional>

#include "base/error.h"
#include "engine/sources/endpoint.h"
#include "rpc/server/handlers/handlers.h"
#include "web/client.h"

namespace ctxvc {
struct RefreshPlan;
}

namespace ctxvc::handlers {

// One call of `refresh`, whose three steps come in this order.
class Refresh : public std::enable_shared_from_this<Refresh> {
 public:
  // On a worker. What it throws goes to `ask`, and `finish` throws it again.
  void plan(Engine& engine, const sources::Endpoints& endpoints,
            wire::RefreshRequest::Reader request);
  // On the loop, which it doesn't hold up.
  kj::Promise<void> ask(web::Client& client, std::optional<Error> failure_to_plan);
  // On a worker.
  void finish(Engine& engine, wire::RefreshRequest::Reader request,
              Answer<wire::Refreshed> answer) const;

 private:
  std::shared_ptr<const RefreshPlan> plan_;
  std::optional<Error> failure_;
  std::vector<web::Reply> replies_;
};

}  // namespace ctxvc::handlers
