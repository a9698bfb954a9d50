#pragma once

#include "engine/upkeep/model.h"
#include "rpc/server/config.h"

namespace ctxvc {

// Every job that a policy can switch on, in the order in which they look at a context. The
// configuration must outlive them. `model` is null unless one is configured.
std::vector<std::unique_ptr<upkeep::Job>> make_jobs(const Config& config,
                                                    const std::shared_ptr<upkeep::Model>& model);

}  // namespace ctxvc
