#pragma once

#include <map>
#include <set>

#include "engine/repository/repository.h"

// What a context must keep so that every commit of its children reads as it did. Each of these
// reads the children's commits from views, and takes no lock.
namespace ctxvc {

// Whether a commit of another context links to this one, or has pinned it.
bool is_inherited_from(Repository& repository, const Names::Entry& parent,
                       const std::set<ContextId>& ignored_children);

// One parent's commits that others have pinned, or link to by id.
class InheritedCommits {
 public:
  // The first call is the long one, and is for a view. A second, under the parent's lock,
  // reads only what children have written meanwhile.
  std::set<Serial> find(Repository& repository, Context& parent);

 private:
  std::map<ContextId, Serial> read_up_to_;
  std::set<CommitId> ids_;
};

// Call this before the last look at a parent's children, if anything is then to be removed. A
// child's write that read the parent earlier, and is not stored yet, then fails and starts again.
void stop_pins_in_flight(Repository& repository, Transaction& parent);

// Throws kDenied if a branch of any context now inherits from this branch of the parent.
void require_not_followed(Repository& repository, std::string_view parent, std::string_view branch);

// Lists a context again as a child of all that its commits refer to, or those after a serial. The
// caller saves it.
void list_as_child(Repository& repository, Context& child, Serial after = Serial::kNone);

}  // namespace ctxvc
