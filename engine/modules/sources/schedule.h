#pragma once

#include <memory>

#include "engine/modules/job.h"
#include "engine/modules/sources/endpoint.h"

namespace ctxvc::sources {

// Asks the sources that have an `every`, for as long as callers write to the context. The
// endpoints must outlive it.
std::unique_ptr<jobs::Job> make_schedule(const Endpoints& endpoints);

}  // namespace ctxvc::sources
