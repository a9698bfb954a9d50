#include "engine/database/database.h"

#include "base/http_client/curl_client.h"
#include "engine/context/writing/tending.h"
#include "engine/database/embeddings/embedder.h"
#include "engine/database/job_runner.h"
#include "engine/database/scheduler.h"
#include "engine/modules/model.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/scheduling/last_seen.h"
#include "engine/repository/transfer/backup/ledger_updates.h"
#include "engine/repository/transfer/upgrade/upgrade.h"

namespace ctxvc {

using namespace std::chrono_literals;

Database::Database(storage::Store& store, const Clock& clock, Random& random, Options options)
    : options_(std::move(options)),
      indexes_(options_.cache_bytes / 4 * 3, [this](const ContextId& id) { indexer_.hasten(id); }),
      repository_(open_repository(store, clock, random,
                                  {.cache_bytes = options_.cache_bytes,
                                   .memory_budget_bytes = options_.memory_budget_bytes,
                                   .bytes_lent = [this] { return indexes_.memory_bytes(); },
                                   .wake = options_.wake},
                                  options_.inform)),
      indexer_(*repository_),
      engine_(*repository_),
      renderer_{tokenizer::Tokenizer(options_.vocabulary_path), &indexes_},
      http_(http_client::make_curl_client()),
      model_(options_.model ? std::make_shared<jobs::Model>(*options_.model) : nullptr),
      embedder_(options_.embeddings
                    ? std::make_unique<embeddings::Embedder>(engine_, *options_.embeddings, *http_)
                    : nullptr),
      modules_(make_modules(
          {engine_, renderer_, *http_, model_, options_.module_settings, options_.warn})),
      transfers_(*repository_) {
  repository_->subscribe([this](const ChangeNotice& change) {
    indexes_.notice(change);
    indexer_.notice(change);
    if (embedder_) embedder_->notice(change);
  });
  for (const auto& each : modules_) {
    engine_.hooks.push_back(each.get());
    renderer_.hooks.push_back(each.get());
    if (const auto section = each->policy_section()) engine_.policies.add_section(*section);
  }
}

Database::~Database() {
  if (!scheduler_) return;
  scheduler_.reset();
  for (const auto& each : modules_) each->after_tasks();
  try {
    indexer_.finish(3s);
  } catch (const Error&) {
    // The first queries after the next start make what is missing.
  }
}

SweepReport Database::sweep() {
  return ctxvc::sweep(*repository_, std::bind_front(tend_branch, std::ref(engine_)));
}

void Database::start_background_work() {
  CHECK(!scheduler_);
  std::vector<std::unique_ptr<jobs::Job>> jobs;
  for (const auto& each : modules_) each->add_jobs(jobs);
  const auto runner =
      std::make_shared<jobs::Runner>(engine_, *http_, std::move(jobs), options_.warn);

  const auto sweep_all = [this, runner](const std::stop_token& stop) {
    for (bool is_more_due = true; is_more_due && !stop.stop_requested();) {
      const SweepReport report = sweep();
      for (const ContextId& context : report.jobs) runner->add(context);
      if (report.failures > 0)
        options_.warn(
            fmt::format("scheduled work failed in {} contexts; run `verify`", report.failures));
      is_more_due = report.contexts > 0;
    }
  };
  const auto purge = [this, next = std::chrono::steady_clock::now()](auto&) mutable {
    transfers_.abandon_idle();
    indexes_.scrub();
    repository_->requests().remove_old(clock().now());
    const auto began = std::chrono::steady_clock::now();
    if (began < next) return;
    purge_pending(*repository_);
    // A shared store holds calls up while it rewrites, so a stream of expiries must not keep it at
    // that.
    const auto now = std::chrono::steady_clock::now();
    if (is_shared()) next = now + std::min<std::chrono::nanoseconds>(10 * (now - began), 30s);
  };
  backup::LedgerUpdater ledgers(*repository_, options_.warn);
  std::vector<Task> tasks = {
      {"expiring", 200ms, sweep_all},
      // The pause gathers drops and erasures, so that one pass over the files serves many.
      {"purging", 1s, purge},
      {"finishing cases", 500ms, [this](auto& stop) { advance_cases(*repository_, stop); }},
      {"running jobs", {}, [runner](auto& stop) { runner->work(stop); }},
      {"indexing", search::Indexer::kPause, [this](auto& stop) { indexer_.step(stop); }},
      {"updating backups", backup::LedgerUpdater::kPause,
       [ledgers](auto&) mutable { ledgers.step(); }},
      {"noting the time", 1h, [this](auto&) { mark_seen(*repository_); }}};

  if (embedder_) {
    tasks.push_back(
        {"embedding", embeddings::Embedder::kPause, [this](auto& stop) { embedder_->step(stop); }});
  }
  if (!options_.retention.empty()) {
    Retention retention(*repository_, options_.retention);
    tasks.push_back({"retention", retention.pause(), [this, retention](auto& stop) mutable {
                       const Retained done = retention.apply(stop);
                       if (done.contexts_dropped + done.contexts_trimmed == 0) return;
                       options_.inform(fmt::format(
                           "retention dropped {} contexts, and trimmed {} commits from {}",
                           done.contexts_dropped, done.commits_removed, done.contexts_trimmed));
                     }});
  }
  for (const auto& each : modules_) each->add_tasks(tasks);
  scheduler_ = std::make_unique<Scheduler>(std::move(tasks), options_.warn);
}

}  // namespace ctxvc
