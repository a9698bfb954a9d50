#pragma once

#include <optional>

#include "base/error.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc {

// A read or a write has lost a race with another writer, and took no effect. `Repository::retrying`
// starts the work again, so no caller sees this.
class ConcurrentChange : public Error {
 public:
  explicit ConcurrentChange(std::optional<ContextId> context = std::nullopt)
      : Error(ErrorCode::kUnavailable, "the context changed under this call; try again"),
        context(context) {}

  std::optional<ContextId> context;  // Set if a write to this context lost to another daemon's.
};

}  // namespace ctxvc
