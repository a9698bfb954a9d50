#pragma once

#include <memory>

#include "engine/modules/job.h"
#include "engine/modules/sources/endpoint.h"

namespace ctxvc::sources {

// Makes the job that polls the sources that have an `every`, for as long as callers write to the
// context. The endpoints must outlive the job.
std::unique_ptr<jobs::Job> make_schedule(const Endpoints& endpoints);

}  // namespace ctxvc::sources
