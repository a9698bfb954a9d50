#include "engine/repository/transfer/backup/check.h"

#include <algorithm>

#include "engine/repository/transfer/backup/ledger.h"

namespace ctxvc::backup {
namespace {

// The message of the error that `read` throws, or empty if it succeeds.
template <typename Read>
std::string problem_in(Read read) {
  try {
    read();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

bool Checked::is_sound() const {
  return ledger_problem.empty() &&
         std::ranges::all_of(problems, [](const auto& each) { return each.second.empty(); });
}

Checked check(const Folder& folder) {
  Checked checked{.ledger_problem = problem_in([&] { load_ledger(folder.ledger_path(), folder); })};
  std::map<Blob, std::string> seen;
  for (const uint64_t number : folder.numbers()) {
    std::vector<std::string>& problems = checked.problems[number];
    std::set<Blob> blobs;
    const std::string problem = problem_in([&] { blobs = folder.manifest(number).blobs(); });
    if (!problem.empty()) problems.push_back(problem);
    for (const Blob& blob : blobs) {
      if (!seen.contains(blob)) seen[blob] = problem_in([&] { folder.get(blob); });
      if (!seen[blob].empty()) problems.push_back(seen[blob]);
    }
  }
  return checked;
}

}  // namespace ctxvc::backup
