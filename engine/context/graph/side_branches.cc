#include "engine/context/graph/side_branches.h"

#include "engine/repository/history/draft.h"

namespace ctxvc::graph {

std::string open_side_branch(Thread& thread, std::string_view ns, Time now) {
  for (const auto& [ref, checkpoint] : thread.running_subgraphs()) {
    if (checkpoint.ns == ns) return ref.name;
  }
  Context& context = thread.context();
  Ref side = context.branch(thread.branch(), now);
  side.serial = context.take_serial();
  side.name = side_branch_prefix(thread.branch()) + std::to_string(raw(side.serial));
  context.put_ref(side);
  return side.name;
}

void close_side_branch(Thread& thread, const Ref& side, Time now) {
  Context& context = thread.context();
  Draft draft(context, thread.branch(), now);
  draft.add_parent(*context.commit(side.head));
  draft.describe(Origin::kCaller, "", "Keep a subgraph's steps");
  draft.finish(draft.branch().due);
  context.erase_ref(side);
}

void commit_nothing(Context& context, std::string_view branch, Time now, std::string message) {
  Draft draft(context, branch, now);
  draft.describe(Origin::kCaller, "", std::move(message));
  draft.finish(draft.branch().due);
}

}  // namespace ctxvc::graph
