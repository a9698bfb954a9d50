#pragma once

#include <optional>
#include <string_view>

#include "engine/repository/history/context.h"

namespace ctxvc {

// A commit, and the time at which to read it: now for a branch, and otherwise the commit's time.
struct Revision {
  CommitPtr commit;
  Time time;
  bool is_branch = false;

  Moment moment() const { return {commit->turn, time}; }
};

// Resolves a revision in any of the forms listed in schemas/ctxvc.capnp. A full commit id takes
// precedence. Next comes the name of a branch or tag, even one that looks like another form. Throws
// kNotFound or kInvalid.
Revision resolve(Context& context, std::string_view text, Time now);

// Empty unless `text` is 64 hexadecimal digits.
std::optional<CommitId> parse_commit_id(std::string_view text);
// Null if this context has no such commit.
CommitPtr find_commit(Context& context, const CommitId& id);

std::string short_id(const CommitId& id);

}  // namespace ctxvc
