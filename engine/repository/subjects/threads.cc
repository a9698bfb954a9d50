#include "engine/repository/subjects/threads.h"

#include <algorithm>
#include <map>

#include "engine/repository/graph/checkpoint.h"

namespace ctxvc {

bool GraphThread::is_about_others(const std::vector<LabelId>& own) const {
  return std::ranges::any_of(contexts, [&](const auto& it) { return has_others(it.labels, own); });
}

std::vector<GraphThread> find_threads(Repository& repository,
                                      const std::set<std::string_view>& names) {
  if (names.empty()) return {};
  // A shared store reads all names for each listing, so one listing covers all the threads.
  std::string_view prefix = *names.begin();
  for (const std::string_view each : names) {
    while (!covers(prefix, each)) prefix = folder_of(prefix);
  }
  std::vector<ContextId> ids;
  repository.names().for_each(prefix, [&](const Names::Entry& it) {
    if (names.contains(it.name) || names.contains(folder_of(it.name))) ids.push_back(it.id);
  });
  const Time now = repository.clock().now();
  std::map<std::string_view, GraphThread> by_name;
  for (Repository::Summary& context : repository.summaries_of(ids)) {
    const auto name = names.find(graph::thread_name_of(context.name, context.is_subgraph));
    if (context.is_graph_thread && name != names.end() && context.lease.expires_at() > now)
      by_name[*name].contexts.push_back(std::move(context));
  }
  std::vector<GraphThread> threads;
  threads.reserve(by_name.size());
  for (auto& [name, thread] : by_name) threads.push_back(std::move(thread));
  return threads;
}

}  // namespace ctxvc
