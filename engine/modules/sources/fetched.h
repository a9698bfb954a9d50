#pragma once

#include "engine/context/reading/reading.h"
#include "engine/modules/sources/rules.h"
#include "engine/repository/history/draft.h"

// Finds what a state has fetched from its sources. A fetched fact is an ordinary fact: its source
// names the service, it is derived from the facts that went into the request (its "inputs"), and
// its span may mark it as a fallback.
namespace ctxvc::sources {

// The id in a fetched fact's source is this prefix followed by the name of the HTTP source.
inline constexpr std::string_view kFetchedSourcePrefix = "sources/";
inline constexpr std::string_view kFallbackSpan = R"({"fallback":true})";

// The `AUTHORITY:ID` of the facts that the source fills.
std::string label_of(const policy::Source& source);

// The facts that supply the source's parameters, in the parameters' order. Throws kInvalid, with
// the reason, unless all are live and the context's own.
std::vector<Input> inputs_of(const Reading& reading, const policy::Source& source);
bool has_inputs(const Reading& reading, const policy::Source& source);
// Whether the source's parameters still have the values in `inputs`. A fact that was set again to
// an equal value still counts.
bool are_current(const Reading& reading, const policy::Source& source,
                 std::span<const Input> inputs);

// The context's own fact, of any standing, if the source fetched it for the present inputs.
const Fact* fetched(const Reading& reading, const policy::Source& source, const std::string& key);
// Like `fetched`, but null unless the fact is live and has not been forgotten.
const Fact* last_good(const Reading& reading, const policy::Source& source, const std::string& key);
// Whether a `forget` has cut the last value that was fetched for the current inputs, even if the
// fact has since changed or gone. Fetching again would bring the forgotten text back.
bool was_cut(const Reading& reading, const policy::Source& source, const std::string& key);

bool is_fallback(const Reading& reading, const std::string& key, const Reading::Found& found);

// Removes the facts that were fetched for inputs that the draft has changed, so that no commit
// shows one order's status beside another's id. `written` are the draft's written keys, sorted.
void drop_outdated(Draft& draft, const Reading& after, const policy::Sources& sources,
                   std::span<const std::string> written);
// Makes fetched facts expire no later than their inputs, and removes those whose inputs have faded
// or been overridden. The writer is not responsible for these changes, so call this after the
// policy's checks.
void end_with_inputs(Draft& draft, const Reading& after, const policy::Sources& sources);

}  // namespace ctxvc::sources
