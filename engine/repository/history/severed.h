#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/repository/history/links.h"

// Removing a link on main takes away access to the parent. Any writer can bring back an older list
// of links, with a branch, a rollback or a merge, so the removal is also kept outside history: it
// severs the parent in every list that was written before it.
namespace ctxvc {

struct LinkRemoval {
  Time time;
  std::set<ValueId> lists;  // The `inherits` documents that no longer lead to the parent.

  bool operator==(const LinkRemoval&) const = default;
};

// By the parent's name.
using LinkRemovals = std::map<std::string, LinkRemoval>;

LinkRemovals link_removals_of(const Context& context);
// Adds to the context's batch.
void put_link_removals(Context& context, const LinkRemovals& removals);

// The stored lists that name the parent, each with the time of its first commit. Reads all commits.
std::map<ValueId, Time> lists_naming(Context& context, std::string_view parent);

// Severs the parent in every stored list. Adds to the context's batch.
void sever(Context& context, const std::string& parent, Time now);

// The parents to which this state's links no longer lead.
std::set<std::string> severed_in(Context& context, const State& state);

// The state's other links. A new list must be made from these, or it would undo a removal.
std::vector<Link> unsevered_links_of(Context& context, const State& state);

}  // namespace ctxvc
