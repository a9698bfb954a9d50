#pragma once

#include <map>
#include <set>

#include "engine/repository/repository.h"

// Finds what a context must keep so that every commit of its children still reads the same. The
// children's commits are read through views, so no child is locked.
namespace ctxvc {

// Whether a commit of another context links to `parent`, or has pinned one of its commits.
bool is_inherited_from(Repository& repository, const Names::Entry& parent,
                       const std::set<ContextId>& ignored_children);

// Finds the commits of one parent that its children have pinned, or link to by id.
class InheritedCommits {
 public:
  // The first call reads all the children's commits, so make it with a view of the parent. A second
  // call, under the parent's lock, reads only what the children have written since.
  std::set<Serial> find(Repository& repository, Context& parent);

 private:
  std::map<ContextId, Serial> read_up_to_;
  std::set<CommitId> ids_;
};

// Call this before the final check of a parent's children, if anything is then to be removed. It
// changes the parent's `RewriteCount`. So a child's write that has read the parent but is not yet
// saved fails its compare-and-swap, and is retried.
void stop_pins_in_flight(Repository& repository, Transaction& parent);

// Whether a branch of any context now inherits from this branch or tag of the parent.
bool is_followed(Repository& repository, std::string_view parent, std::string_view branch);
// Throws kDenied if one does.
void require_not_followed(Repository& repository, std::string_view parent, std::string_view branch);

// Adds `child` to the child index under every context that its commits link to or pin. Only the
// commits after `after` are read. The caller must save the child.
void list_as_child(Repository& repository, Context& child, Serial after = Serial::kNone);

}  // namespace ctxvc
