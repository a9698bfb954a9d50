#pragma once

#include "engine/history/journal.h"
#include "engine/reading/reading.h"
#include "engine/render/prompt.h"

// Where a caller's write, validation and render end. Each is called under the context's lock, and
// only for a branch: looking at an old revision says nothing of the present.
namespace ctxvc::health {

enum class WriteEnd : uint8_t { kAccepted, kRefused, kConflict };

// `before` is the state that the write met.
void observe_write(Engine& engine, const Reading& before, WriteEnd end,
                   std::span<const Decision> decisions);
// For `validate`, and for the validation that each render starts with.
void observe_validation(Engine& engine, const Reading& reading, const policy::Policy& policy,
                        const policy::Report& report);
// `served` is null if the state was red. Renders the shadow, if there is one.
void observe_render(Engine& engine, const Reading& reading, const policy::Policy& policy,
                    const render::Options& options, const render::Prompt* served);
// A caller's report on a reply that was made from this lineage.
void observe_outcome(Engine& engine, const Lineage& lineage, bool is_success, Time now);

// Whether a red state gets the policy's minimal template, because the breaker is open.
bool serves_minimal(Engine& engine, const Reading& reading, const policy::Policy& policy);

}  // namespace ctxvc::health
