#pragma once

#include "engine/engine.h"
#include "engine/reading/reading.h"
#include "engine/render/prompt.h"

namespace ctxvc {

// What the model was given before it wrote a commit.
struct Why {
  CommitId commit;
  std::string trace_id;
  std::vector<std::string> relied_on;
  std::string receipt;  // As it was attached, if it was.
  std::optional<render::Prompt> prompt;
  std::string note;  // Why the prompt may differ from the one of then. Empty if it can't.
};

Why why(Engine& engine, std::string_view context, std::string_view rev);

// What that prompt is made from: the state, and the ancestors' versions, that its receipt pinned.
Reading reading_behind(Engine& engine, const Handle& handle, std::string_view rev);

}  // namespace ctxvc
