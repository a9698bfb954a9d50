#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/repository/repository.h"

// A LangGraph subgraph starts with a copy of its thread's state, and its result goes back into the
// thread. So whatever their labels say, a thread and its subgraphs are about the same people.
namespace ctxvc {

struct GraphThread {
  std::vector<Repository::Summary>
      contexts;  // The thread's own, if it has one, and its subgraphs'.

  // Whether any of them has a label other than these.
  bool is_about_others(const std::vector<LabelId>& own) const;
};

// The threads that have these names. Hidden and expired contexts are left out.
std::vector<GraphThread> find_threads(Repository& repository,
                                      const std::set<std::string_view>& names);

}  // namespace ctxvc
