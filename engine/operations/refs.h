#pragma once

#include "engine/operations/write.h"

namespace ctxvc {

struct RefRequest {
  RefKind kind;
  std::string_view context;
  std::string_view name;
  std::string_view rev;
  Duration ttl{};
  bool remove = false;
  std::string_view page;
  bool sandboxed = false;  // Refuse if another context inherits from a branch of that name.
};

struct RefInfo {
  std::string name;
  CommitId commit;
  uint64_t turn;
  Time expires_at;
};

struct RefList {
  std::vector<RefInfo> refs;
  std::string next;
};

// Lists, creates or removes branches or tags. The two kinds share one space of names.
Outcome<RefList> refs(Engine& engine, const RefRequest& request);

}  // namespace ctxvc
