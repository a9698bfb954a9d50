#pragma once

#include "engine/engine.h"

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
ContextList list_contexts(Engine& engine, std::string_view prefix, std::string_view page,
                          std::string_view containing = {});

// The context is dropped `ttl` after the last write to it, this one included. Zero: never.
ContextInfo expire(Engine& engine, std::string_view context, Duration ttl);

// Returns once the context's bytes have been purged, with the number of backup folders whose
// ledgers could not be told.
uint64_t drop(Engine& engine, std::string_view context);

}  // namespace ctxvc
