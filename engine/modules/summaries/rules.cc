#include "engine/modules/summaries/rules.h"

#include <fmt/core.h>

#include "engine/context/policy/parse/reader.h"
#include "engine/modules/summaries/coverage.h"

namespace ctxvc::policy {

void read_compaction(Reader& reader, const yaml::Node& section) {
  constexpr size_t kAfterMax = 10'000;
  section.allow_keys({"after", "keep"});
  Compaction compaction;
  if (const yaml::Node* after = section.find("after")) compaction.after = after->count();
  if (const yaml::Node* keep = section.find("keep")) compaction.keep = keep->count();
  if (compaction.keep == 0 || compaction.keep >= compaction.after || compaction.after > kAfterMax) {
    section.refuse(
        fmt::format("`keep` ({}) must be at least 1 and below `after` ({}), which is at most {}",
                    compaction.keep, compaction.after, kAfterMax));
  }
  if (reader.policy.concerns(summaries::kRunningSummaryKey) != nullptr) {
    section.refuse(fmt::format("it writes '{}', which the policy also uses; rename that key",
                               summaries::kRunningSummaryKey));
  }
  reader.policy.sections.put(compaction);
  reader.policy.has_jobs = true;
}

}  // namespace ctxvc::policy
