#pragma once

#include "engine/database/database.h"
#include "messages/call/request.h"

namespace ctxvc {

// Helpers that several operations share. The caller must hold the context's lock.

// The reading of `rev` if `cursor` is empty. Otherwise the reading at the position and epoch that
// are the cursor's first three numbers.
Reading reading_for_page(Engine& engine, const Transaction& transaction, std::string_view rev,
                         const std::vector<uint64_t>& cursor);
// The reading from which the prompt that led to `rev` was made: the state and ancestors that its
// receipt pins, or its first parent if it has no receipt.
Reading reading_behind(Engine& engine, const Transaction& transaction, std::string_view rev);

// `cursor` is the request's decoded page cursor, and `reading` must be the reading that it names.
Snapshot snapshot_of(Engine& engine, const Reading& reading, const ShowRequest& request, Time now,
                     std::vector<uint64_t> cursor = {});
// Throws kNotFound unless the fact is live. Asking for a fact that a pending erasure hides also
// raises an alert.
FactView require_live(Transaction& transaction, const Reading& reading, const std::string& key);
// Fills in everything except `branches` and `tags`.
CommitInfo describe(Context& context, CommitLog& commits, const Commit& commit);

// Throws kInvalid unless the policy parses, and kDenied if it recalls from outside the prefix
// `within`. `name` is what an error calls it. This needs no lock.
void check_policy(Engine& engine, std::string_view yaml, std::string_view name,
                  std::string_view within);

// Returns `metadata` with the provenance added as members, which replace any of the same names.
// Throws kInvalid if the provenance is malformed, or the metadata is not an object.
std::string with_provenance(std::string_view metadata, const Provenance& provenance);
// Call this before the draft is edited. Raises an alert for each key that is relied on but not
// live, and throws kInvalid if the receipt is from another context.
void check_provenance(RuledDraft& draft, const Provenance& provenance);

// `request` with the prompt in place of its instructions and messages. A prompt in `xml` becomes
// one user's message.
messages::CallRequest with_prompt(messages::CallRequest request, const render::Prompt& prompt);
[[noreturn]] void refuse_as_red(const policy::Report& report);

}  // namespace ctxvc
