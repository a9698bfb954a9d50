#include "rpc/server/jobs.h"

namespace ctxvc {

std::vector<std::unique_ptr<upkeep::Job>> make_jobs([[maybe_unused]] Engine& engine,
                                                    [[maybe_unused]] const Config& config) {
  std::vector<std::unique_ptr<upkeep::Job>> jobs;
  return jobs;
}

}  // namespace ctxvc
