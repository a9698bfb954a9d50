#pragma once

#include "engine/repository/repository.h"

// Operations on contexts as wholes.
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

// With `containing`, a page may be empty and still have a `next`.
ContextList list_contexts(Repository& repository, std::string_view prefix, std::string_view page,
                          std::string_view containing = {});

// The context is dropped `ttl` after the last write to it, this one included. Zero: never.
ContextInfo expire(Repository& repository, std::string_view context, Duration ttl);

// Returns once the context's bytes have been purged.
ContextId drop(Repository& repository, std::string_view context);

// Those of these contexts that have any note, in the same order.
std::vector<ContextId> with_notes(Repository& repository, std::vector<ContextId> ids);

}  // namespace ctxvc
