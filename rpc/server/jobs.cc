#include "rpc/server/jobs.h"

#include "engine/anchors/jobs.h"
#include "engine/sources/schedule.h"
#include "engine/upkeep/compaction.h"
#include "engine/upkeep/learning.h"

namespace ctxvc {

std::vector<std::unique_ptr<upkeep::Job>> make_jobs(const Config& config,
                                                    const std::shared_ptr<upkeep::Model>& model) {
  std::vector<std::unique_ptr<upkeep::Job>> jobs;
  jobs.push_back(sources::make_schedule(config.sources));
  jobs.push_back(std::make_unique<upkeep::LearningJob>());
  jobs.push_back(std::make_unique<upkeep::CompactionJob>(model));
  jobs.push_back(anchors::make_finding_job());
  if (model) jobs.push_back(anchors::make_extraction_job(model));
  return jobs;
}

}  // namespace ctxvc
