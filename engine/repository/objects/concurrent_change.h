#pragma once

#include <optional>

#include "base/error.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc {

// Thrown when a read or a write has lost a race with another writer, and so has had no effect.
// `Repository::retrying` catches it and retries the work, so clients never see it.
class ConcurrentChange : public Error {
 public:
  explicit ConcurrentChange(std::optional<ContextId> context = std::nullopt)
      : Error(ErrorCode::kUnavailable, "the context changed under this call; try again"),
        context(context) {}

  // Set if a write to this context lost a race with another daemon's write.
  std::optional<ContextId> context;
};

}  // namespace ctxvc
