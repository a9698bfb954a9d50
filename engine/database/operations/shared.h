#pragma once

#include "engine/database/database.h"

namespace ctxvc {

// What several operations do. Each needs the context's lock.

// Of `rev` if `cursor` is empty. Otherwise from the position and the epoch that it starts with.
Reading reading_for_page(Engine& engine, const Transaction& transaction, std::string_view rev,
                         const std::vector<uint64_t>& cursor);
// What the prompt before `rev` was made from: the state and the ancestors that its receipt pinned.
Reading reading_behind(Engine& engine, const Transaction& transaction, std::string_view rev);

// `cursor` is the request's page, decoded, and `reading` follows from it.
Snapshot snapshot_of(Engine& engine, const Reading& reading, const ShowRequest& request, Time now,
                     std::vector<uint64_t> cursor = {});
// Throws kNotFound unless the fact is live. Asking for what is in its grace period raises an alert.
FactView require_live(Transaction& transaction, const Reading& reading, const std::string& key);
// All but the refs that point at it.
CommitInfo describe(Context& context, CommitLog& commits, const Commit& commit);

// `metadata` with the parts as its members, in place of any of the same names. Throws kInvalid at
// a part that is ill-formed, and at metadata that is not an object.
std::string with_provenance(std::string_view metadata, const Provenance& provenance);
// Call it before the draft is edited. Raises an alert for each key that is relied on and not live,
// and throws kInvalid at a receipt from another context.
void check_provenance(RuledDraft& draft, const Provenance& provenance);

}  // namespace ctxvc
