#include "engine/context/reading/lineage.h"
#include "engine/database/database.h"
#include "engine/database/embeddings/embedder.h"
#include "engine/modules/model.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/transfer/backup/ledger_updates.h"

namespace ctxvc {

ContextList Database::list_contexts(std::string_view prefix, std::string_view page,
                                    std::string_view containing) {
  return engine_.run([&] { return ctxvc::list_contexts(*repository_, prefix, page, containing); });
}

DiskUse Database::disk_use(std::string_view prefix, std::string_view page,
                           std::string_view containing) {
  return engine_.run([&] { return ctxvc::disk_use(*repository_, prefix, page, containing); });
}

size_t Database::count_contexts() { return repository_->names().count(); }

Verified Database::verify(std::string_view context) {
  return engine_.run([&] { return ctxvc::verify(*repository_, context); });
}

StoreStatus Database::status() {
  // Well past the 2 s in which due work is recorded, so that a busy moment is no problem.
  constexpr Duration kLagTolerated = std::chrono::minutes(1);

  StoreStatus status{.cache = repository_->cache_use()};
  std::vector<std::string>& problems = status.problems;
  if (auto problem = model_ ? model_->problem() : std::nullopt)
    problems.push_back(std::move(*problem));
  if (auto problem = embedding_problem()) problems.push_back(std::move(*problem));
  try {
    if (auto obstacle = repository_->write_obstacle()) {
      status.takes_writes = false;
      problems.push_back(std::move(*obstacle));
    }
    status.disk_bytes = repository_->disk_bytes();
    status.contexts_to_embed = embedder_ ? embedder_->backlog() : 0;
    status.backlog = backlog_of(*repository_);
    if (const Duration lag = status.backlog.lag; lag > kLagTolerated) {
      problems.push_back("scheduled work has waited for " +
                         format_duration(std::chrono::round<std::chrono::seconds>(lag)));
    }
    if (!status.backlog.overdue_cases.empty())
      problems.emplace_back("a request to forget is overdue; `certificate/list` shows which");
    if (!status.backlog.overdue.empty())
      problems.emplace_back("forgotten values are on the disk past their time");
    const auto is_behind = [](const backup_folders::Folder& it) { return !it.problem.empty(); };
    if (std::ranges::any_of(backup::known_folders(*repository_), is_behind)) {
      problems.emplace_back("a folder of backups can't be told of erasures; `backup` says which");
    }
  } catch (const std::exception& error) {
    problems.push_back(fmt::format("some figures are missing: {}", error.what()));
  }
  return status;
}

std::optional<std::string> Database::embedding_problem() const {
  return embedder_ ? embedder_->endpoint().problem() : std::nullopt;
}

bool Database::takes_writes() const {
  if (is_shared()) repository_->ping();
  return !repository_->write_obstacle();
}

bool Database::is_at_hand(std::string_view context, std::string_view branch,
                          std::string_view since) {
  if (is_shared()) return false;
  const std::optional<Transaction> locked = repository_->try_lock(context, Duration::zero());
  if (!locked) return false;
  const Transaction& transaction = *locked;
  if (!transaction) return true;
  const Ref* ref = transaction->find_ref(branch.empty() ? kMainBranch : branch, transaction.now());
  const VersionPtr head = ref != nullptr ? transaction->versions().find(ref->head) : nullptr;
  if (!head) return false;
  // The caller's commit may have to be rebuilt. This many steps take about a millisecond.
  constexpr uint64_t kReplayCostMax = 2500;
  if (!since.empty() && head->commit->replay_cost > kReplayCostMax) {
    const auto held = parse_commit_id(since);
    if (!held || !transaction->versions().find(*held)) return false;
  }
  return Lineage::is_at_hand(engine_, *transaction, head->state, transaction.now());
}

std::string Database::create_token(Grant& grant) {
  return engine_.run([&] { return repository_->access_tokens().create(grant); });
}

// Every request over HTTP starts with this. It needs no sync, since the call that follows has one.
std::optional<Grant> Database::find_token(std::string_view token) {
  return repository_->access_tokens().find(token, clock().now());
}

std::vector<Grant> Database::list_tokens() {
  return engine_.run([&] { return repository_->access_tokens().list(); });
}

Grant Database::revoke_token(std::string_view id) {
  return engine_.run([&] { return repository_->access_tokens().revoke(id); });
}

}  // namespace ctxvc
