#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/history/links.h"

// Removing a link on `main` takes away access to the parent. But any writer could bring back an
// older list of links, with a branch, a rollback or a merge. So the removal is also recorded
// outside history, and revokes the link to that parent in every list that was written before it.
namespace ctxvc {

struct LinkRevocation {
  Time time;
  std::set<ValueId> lists;  // The `inherits` documents whose link to the parent is revoked.

  bool operator==(const LinkRevocation&) const = default;
};

// By the parent's name.
using LinkRevocations = std::map<std::string, LinkRevocation>;

LinkRevocations link_revocations_of(const Context& context);
// Adds to the context's batch a write that replaces all its revocations.
void put_link_revocations(Context& context, const LinkRevocations& removals);

// The stored `inherits` documents that name the parent, each with the time of the first commit that
// has it. Reads all commits.
std::map<ValueId, Time> lists_naming(Context& context, std::string_view parent);

// Revokes the link to the parent in every stored list. Adds to the context's batch.
void revoke_link(Context& context, const std::string& parent, Time now);

// The names of the parents whose links are revoked in this state.
std::set<std::string> revoked_in(Context& context, const State& state);

// The state's links that are not revoked. A new list of links must be built from these, or it would
// undo a removal.
std::vector<Link> unrevoked_links_of(Context& context, const State& state);

}  // namespace ctxvc
