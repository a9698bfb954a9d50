#pragma once

#include <set>
#include <string>

#include "engine/context/reading/reading.h"

namespace ctxvc::jobs {

// The search texts of the facts and claims that are marked personal, own or inherited. A message
// outlives the fact that was taken from it, so overwritten and removed values count too: each
// context's newest 1,000 values of up to 64 KiB. The caller must hold the context's lock.
std::set<std::string> personal_texts(const Reading& reading, const policy::Policy& policy);

}  // namespace ctxvc::jobs
