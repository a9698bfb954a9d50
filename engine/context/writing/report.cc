#include "engine/context/writing/report.h"

#include "base/error.h"

namespace ctxvc {

policy::Report report_on(const Reading& reading, const policy::Policy& policy) {
  constexpr size_t kWarningsMax = 1000;
  policy::Report report = validate(policy, reading.facts(), reading.moment().time);
  for (const auto& [key, claim] : reading.state().claims()) {
    if (report.warnings.size() >= kWarningsMax) break;
    if (!reading.waiting_claim(key)) continue;
    report.warnings.push_back(
        {key, "critical", "",
         fmt::format("Another source disputes the critical field {}; settle it with `resolve`.",
                     in_quotes(key))});
  }
  for (const Link& link : reading.lineage() ? reading.lineage()->broken : std::vector<Link>()) {
    report.warnings.push_back(
        {link.context, "inherits", "",
         fmt::format("Nothing is inherited from {} at {}, which is gone, or was removed on main; "
                     "link to it again with `inherit`, or drop the link with `remove`.",
                     in_quotes(link.context), in_quotes(link.rev))});
  }
  return report;
}

}  // namespace ctxvc
