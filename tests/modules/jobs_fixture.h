#pragma once

#include <gmock/gmock.h>

#include "base/http_client/curl_client.h"
#include "engine/database/database.h"
#include "engine/database/job_runner.h"
#include "engine/repository/scheduling/sweep.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/stand_in.h"

namespace ctxvc::testing {

// Jobs on a real store and the real HTTP client, run on the test's own thread.
class UpkeepTest : public EngineTest {
 protected:
  // Call it again after `restart`.
  template <typename... Jobs>
  void use_jobs(std::unique_ptr<Jobs>... each) {
    std::vector<std::unique_ptr<jobs::Job>> jobs;
    (jobs.push_back(std::move(each)), ...);
    runner_.emplace(engine(), *client_, std::move(jobs),
                    [this](const std::string& line) { warnings_.push_back(line); });
  }

  // Lets the clock run on, and starts what is due without waiting for replies.
  bool start_upkeep(Duration elapsed = std::chrono::seconds(1)) {
    clock_.advance(elapsed);
    const SweepReport report = database().sweep();
    for (const ContextId& context : report.jobs) runner_->add(context);
    if (!report.jobs.empty()) runner_->work({});
    return report.contexts > 0;
  }
  // The same, and goes on until nothing is due or under way.
  void run_upkeep(Duration elapsed = std::chrono::seconds(1)) {
    start_upkeep(elapsed);
    do {
      while (!runner_->is_idle()) runner_->work({});
    } while (start_upkeep({}));
  }

  std::unique_ptr<http_client::Client> client_ = http_client::make_curl_client();
  std::optional<jobs::Runner> runner_;
  Strings warnings_;
};

}  // namespace ctxvc::testing
