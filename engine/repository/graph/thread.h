#pragma once

#include <map>
#include <set>

#include "engine/repository/graph/checkpoint.h"

namespace ctxvc::graph {

// A thread's checkpoints, as one branch sees them.
//
// The outer graph's checkpoints are commits on the branch. A running subgraph has a side branch,
// which the branch takes as a second parent, without its changes, once the subgraph has returned or
// paused. The context must outlive this object, which is for one operation.
class Thread {
 public:
  // A checkpoint's place, by which its greatest id comes first.
  using Key = std::pair<std::string, std::string>;  // The id, and the namespace.
  using Commits = std::map<Key, Serial, std::greater<>>;

  // The channels of one checkpoint.
  struct Channels {
    VersionPtr version;                         // It has the messages.
    std::map<std::string, std::string> values;  // All others, as JSON.
    // Those that had a value until it was forgotten, unset or expired.
    std::set<std::string> removed;
  };

  // Throws as `Context::branch` does.
  Thread(Context& context, std::string_view branch, Time now);

  Context& context() const { return context_; }
  const std::string& branch() const { return branch_; }
  // Whether the namespace's checkpoints are on the branch itself.
  bool is_outer(std::string_view ns) const { return ns.empty() || is_subgraph(context_); }

  // The one that was written last.
  std::optional<Checkpoint> latest(std::string_view ns);
  std::optional<Checkpoint> find(std::string_view ns, std::string_view id);
  const Commits& all();

  // The latest checkpoint of a namespace also has what others have committed since.
  Channels channels_of(const Checkpoint& checkpoint);
  // The writes that stand, one in each element, in the order in which LangGraph applies them. Of a
  // task's writes at one position the first stands, but its last error, interrupt or answer.
  std::vector<TaskWrites> writes_of(const Checkpoint& checkpoint);

  // The side branches, each with its latest checkpoint.
  std::vector<std::pair<Ref, Checkpoint>> running_subgraphs();

 private:
  struct Index;

  const Index& index();
  VersionPtr head() const { return context_.version(context_.branch(branch_, now_).head); }
  std::optional<Checkpoint> at(Serial commit) const;
  void add_writes(const Checkpoint& checkpoint, std::vector<TaskWrites>& all);

  Context& context_;
  const std::string branch_;
  const Time now_;
  std::shared_ptr<const Index> index_;
};

// What the names of a branch's side branches start with.
std::string side_branch_prefix(std::string_view branch);

// The commit that last changed which checkpoint a graph would load at `head`, or null.
CommitPtr last_graph_commit(Context& context, Serial head);
// That checkpoint, for the outer graph or for the subgraph whose side branch `head` is on.
std::optional<Checkpoint> checkpoint_at(Context& context, Serial head);
// The commit that the graph went on from to make `commit`, if that is not its first parent.
CommitPtr forked_from(Context& context, const Commit& commit);

// Whether a graph has run on both sides since they diverged. After a merge, it could go on from
// only one of them.
bool have_rival_checkpoints(Context& context, Serial ours, Serial theirs);

// The commits that a trim must keep, so that the graph can go on from each branch.
std::set<Serial> commits_to_resume_from(Context& context, Time now);

}  // namespace ctxvc::graph
