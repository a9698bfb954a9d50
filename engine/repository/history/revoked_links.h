#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/history/links.h"

// Removing a link on main takes away access to the parent. Any writer can bring back an older list
// of links, with a branch, a rollback or a merge, so the removal is also kept outside history: it
// revokes the link to the parent in every list that was written before it.
namespace ctxvc {

struct LinkRevocation {
  Time time;
  std::set<ValueId> lists;  // The `inherits` documents that no longer lead to the parent.

  bool operator==(const LinkRevocation&) const = default;
};

// By the parent's name.
using LinkRevocations = std::map<std::string, LinkRevocation>;

LinkRevocations link_revocations_of(const Context& context);
// Adds to the context's batch.
void put_link_revocations(Context& context, const LinkRevocations& removals);

// The stored lists that name the parent, each with the time of its first commit. Reads all commits.
std::map<ValueId, Time> lists_naming(Context& context, std::string_view parent);

// Revokes the link to the parent in every stored list. Adds to the context's batch.
void revoke_link(Context& context, const std::string& parent, Time now);

// The parents to which this state's links no longer lead.
std::set<std::string> revoked_in(Context& context, const State& state);

// The state's other links. A new list must be made from these, or it would undo a removal.
std::vector<Link> unrevoked_links_of(Context& context, const State& state);

}  // namespace ctxvc
