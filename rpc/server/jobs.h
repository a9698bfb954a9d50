#pragma once

#include "engine/upkeep/job.h"
#include "rpc/server/config.h"

namespace ctxvc {

// Every job that a policy can switch on, in the order in which they look at a context. The
// arguments must outlive them.
std::vector<std::unique_ptr<upkeep::Job>> make_jobs(Engine& engine, const Config& config);

}  // namespace ctxvc
