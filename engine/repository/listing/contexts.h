#pragma once

#include "engine/repository/repository.h"

// Operations on whole contexts.
namespace ctxvc {

struct ContextInfo {
  std::string name;
  Time updated_at;
  Time expires_at;
};

struct ContextList {
  std::vector<ContextInfo> contexts;
  std::string next;
};

// Lists one page of the contexts under `prefix`. If `containing` filters the names, a page may be
// empty and still have a `next`.
ContextList list_contexts(Repository& repository, std::string_view prefix, std::string_view page,
                          std::string_view containing = {});

// Throws kNotFound unless some context is under the prefix.
void require_any_under(Repository& repository, std::string_view prefix);
// Likewise, and returns them all in stored order.
Names::List require_under(Repository& repository, std::string_view prefix, Hidden hidden);

// Has the context dropped `ttl` after its last write. This call counts as a write. A ttl of zero
// means never.
ContextInfo expire(Repository& repository, std::string_view context, Duration ttl);

// Drops the context, and returns once its bytes have been purged.
ContextId drop(Repository& repository, std::string_view context);

// Likewise for all under a prefix, with one purge. Returns them.
Names::List drop_under(Repository& repository, std::string_view prefix, bool dry_run);

// Those of these contexts that have any note, in the same order.
std::vector<ContextId> with_notes(Repository& repository, std::vector<ContextId> ids);

}  // namespace ctxvc
