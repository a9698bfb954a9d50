#pragma once

#include <cstddef>

#include "rpc/daemon/config.h"

namespace ctxvc {

// How the limit on open files is shared out, so that no number of callers leaves the store
// without a descriptor for its next file.
struct Descriptors {
  size_t store_files_max;
  size_t connections_max;  // For each listener, as is `surplus_max`.
  size_t surplus_max;      // Connections that are being told to come back later.
};

// Raises the soft limit to the hard one. Throws kFailed if that is too low to serve.
Descriptors share_descriptors(const Config& config);

}  // namespace ctxvc
