#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/context/calls/record.h"
#include "engine/context/writing/write.h"

// A call to a model is two commits. The first makes the branch's state the caller's request, and is
// left out if it is that already. The second adds the reply, and has the record of the call.
namespace ctxvc::calls {

struct RequestWrite {
  std::string_view context;  // If it is empty, one under `scope` is chosen.
  std::string_view scope;
  WriteOptions options;
  // The provider will get our prompt. So a stored message keeps the form in which it came, where
  // otherwise it takes the caller's spelling.
  bool is_managed = false;
};

struct StoredRequest {
  std::string context;
  Record record;  // It has no provider yet.
  // The request's, with the cuts that their stored forms have.
  std::string tools;
  std::string settings;
  std::set<std::string> warnings;  // For a managed call.
};

// `request` must be minified.
// Throws kInvalid if a managed call goes on from a history that only the provider has.
Outcome<StoredRequest> store_request(Engine& engine, const RequestWrite& write,
                                     const messages::CallRequest& request);

struct ReplyWrite {
  std::string_view context;
  WriteOptions options;  // Its metadata is an object whose `call` is the record, with the outcome.
  std::vector<std::string_view> messages;  // Empty if the call failed.
};

// If the branch's messages have changed since the request, the reply goes on an abandoned branch.
// Throws kNotFound if the context lacks the request, and kUnavailable if something has been
// forgotten there since a managed one.
Outcome<Committed> store_reply(Engine& engine, const ReplyWrite& write);

}  // namespace ctxvc::calls
