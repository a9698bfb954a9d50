#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/context/calls/alignment.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/repository.h"
#include "messages/call/request.h"

// Finds what a call continues.
namespace ctxvc::calls {

// The commit of the reply to which the provider gave this id. Null if the context has none.
CommitPtr find_response(Context& context, std::string_view id);

// The name of the one context under `scope` whose `main` or abandoned branches have these messages,
// up to a reply that was recorded there. A context that is about other people than `subjects`
// doesn't count. If there is none, or if several fit equally well, it is a new name. Call it with
// no lock.
std::string choose_context(Repository& repository, std::string_view scope, const Subjects& subjects,
                           const messages::CallRequest& request, std::span<const Given> given);

// Lets `choose_context` find a context by the reply that ends `state`. `call` is its record.
void index_reply(Context& context, const State& state, json::View call);

}  // namespace ctxvc::calls
