#pragma once

#include <optional>

#include "base/error.h"
#include "engine/history/ids.h"

namespace ctxvc {

// Another daemon changed a context under this read or write, which took no effect.
// `Engine::retrying` starts the work again.
class Overtaken : public Error {
 public:
  explicit Overtaken(std::optional<ContextId> context = std::nullopt)
      : Error(ErrorCode::kUnavailable, "the context changed under this call; try again"),
        context(context) {}

  std::optional<ContextId> context;  // If it is worth claiming.
};

}  // namespace ctxvc
