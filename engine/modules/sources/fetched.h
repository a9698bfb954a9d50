#pragma once

#include "engine/context/reading/reading.h"
#include "engine/modules/sources/rules.h"
#include "engine/repository/history/draft.h"

// What a state says of its sources. A fetched fact is an ordinary one: its source names where it
// came from, it is derived from the facts that went into the request, and its span marks a
// fallback.
namespace ctxvc::sources {

// How the id in the source of a fetched fact starts. The name of the HTTP source follows.
inline constexpr std::string_view kFetchedSourcePrefix = "sources/";
inline constexpr std::string_view kFallbackSpan = R"({"fallback":true})";

// The `AUTHORITY:ID` of the facts that it fills.
std::string label_of(const policy::Source& source);

// The facts that give its parameters, in their order. Throws kInvalid, with the reason, unless all
// are live and the context's own.
std::vector<Input> inputs_of(const Reading& reading, const policy::Source& source);
bool has_inputs(const Reading& reading, const policy::Source& source);
// Whether those facts now have the values of `inputs`, which may have been set again since.
bool are_current(const Reading& reading, const policy::Source& source,
                 std::span<const Input> inputs);

// The context's own fact, of any standing, if the source fetched it for the present inputs.
const Fact* fetched(const Reading& reading, const policy::Source& source, const std::string& key);
// The same, but null unless it is live and can be read.
const Fact* last_good(const Reading& reading, const policy::Source& source, const std::string& key);
// Whether a `forget` has reached the last value that was fetched for the present inputs, whatever
// has become of the fact since. Asking again would bring the forgotten text back.
bool was_cut(const Reading& reading, const policy::Source& source, const std::string& key);

bool is_fallback(const Reading& reading, const std::string& key, const Reading::Found& found);

// Removes the facts that were fetched for inputs that the draft has changed, so that no commit
// shows one order's status beside another's id. `written` are its keys, in order.
void drop_outdated(Draft& draft, const Reading& after, const policy::Sources& sources,
                   std::span<const std::string> written);
// Makes fetched facts expire no later than their inputs, and removes those whose inputs have faded
// or been overridden. None of that is the writer's doing, so it comes after the rules' checks.
void end_with_inputs(Draft& draft, const Reading& after, const policy::Sources& sources);

}  // namespace ctxvc::sources
