#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"
#include "messages/call/request.h"

namespace ctxvc::calls {

// How a request was made from a commit's state. It is the start of the member `call` in the
// metadata of the reply's commit. It holds no text of the request, so it stays small and an erasure
// need not reach it.
struct Record {
  std::string provider;
  messages::Format api = messages::Format::kOpenai;
  CommitId request;  // The commit whose state the caller sent.
  uint64_t epoch = 0;
  bool has_instructions = false;  // The first message was sent apart from the others.
  // How many messages after the instructions the provider already held, and whether they are only a
  // guess.
  size_t implied_count = 0;
  bool is_guess = false;
  messages::CallRequest::Input input = messages::CallRequest::Input::kList;
  std::vector<size_t> references;  // The messages that were sent as an `item_reference`.
  std::string options;             // As in `CallRequest`.
  std::string recall_from;
  // Whether the provider got something that the state lacks: a credential, or text that is cut.
  bool is_incomplete = false;

  std::string to_json() const;
  // Empty unless `call` is a record. A caller's own metadata may have a member of that name.
  static std::optional<Record> parse(json::View call);
};

// The member `call` of a commit's metadata. Absent if it has none.
json::View call_in(Context& context, const Commit& commit);

// The request as the caller sent it, but for what has been forgotten. With `is_whole`, it also has
// the messages that the provider held or that were only named. Throws kInvalid if its commit is
// gone.
messages::CallRequest request_of(Context& context, const Record& record, bool is_whole = false);

}  // namespace ctxvc::calls
