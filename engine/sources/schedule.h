#pragma once

#include <memory>

#include "engine/sources/endpoint.h"
#include "engine/upkeep/job.h"

namespace ctxvc::sources {

// Asks the sources that have an `every`, for as long as callers write to the context. The
// endpoints must outlive it.
std::unique_ptr<upkeep::Job> make_schedule(const Endpoints& endpoints);

}  // namespace ctxvc::sources
