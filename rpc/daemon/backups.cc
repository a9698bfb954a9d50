#include "rpc/daemon/backups.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/limits.h"
#include "engine/repository/transfer/backup/check.h"
#include "engine/repository/transfer/backup/restore.h"
#include "rpc/daemon/data_folder.h"
#include "storage/rocksdb/rocks_store.h"

namespace ctxvc {
namespace {

namespace fs = std::filesystem;

std::string to_the_second(Time time) {
  return format_time(std::chrono::floor<std::chrono::seconds>(time));
}

// Saves a ledger of the erasures, drops and revoked tokens of the store that is being replaced. It
// is kept in the data folder, so that a second attempt has it if this one is interrupted after
// moving the old store aside.
void save_ledger_of_old_store(const DataFolder& data, const backup::Folder& folder,
                              const backup::Plan& plan, const std::string& path) {
  std::unique_ptr<storage::Store> old;
  try {
    old = storage::open_rocks_store({data.store_folder()});
    if (backup::id_of(*old) != folder.store()) return;
  } catch (const Error& error) {
    return fmt::print("The old store's erasures are not applied, because it can't be read: {}\n",
                      error.what());
  }
  backup::Ledger ledger = fs::exists(path) ? backup::load_ledger(path, folder) : backup::Ledger{};
  const size_t unreadable = backup::update_despite_damage(
      ledger, *old, backup::read_extents(folder, plan.manifest), SystemClock().now());
  backup::save_ledger(path, folder, ledger);
  if (unreadable > 0) {
    fmt::print("Contexts whose erasures in the old store can't be read, and are not applied: {}\n",
               unreadable);
  }
}

std::string move_aside(const DataFolder& data) {
  for (int number = 1;; ++number) {
    std::string aside = fmt::format("{}/ctxvc-replaced-{}", data.path(), number);
    if (fs::exists(aside)) continue;
    fs::rename(data.store_folder(), aside);
    return aside;
  }
}

backup::Restored build(const DataFolder& data, const backup::Folder& folder,
                       const backup::Plan& plan) {
  const std::string store_folder = data.restore_folder() + "/store";
  backup::make_folder(data.restore_folder());
  fs::remove_all(store_folder);
  try {
    SecureRandom random;
    return backup::restore(folder, plan, *storage::open_rocks_store({store_folder}), SystemClock(),
                           random);
  } catch (...) {
    // If there is no old store, keep the restore folder. It stops a daemon from serving an empty
    // store.
    std::error_code ignored;
    fs::remove_all(fs::is_empty(data.store_folder()) ? store_folder : data.restore_folder(),
                   ignored);
    throw;
  }
}

void print(const backup::Plan& plan, const backup::Restored& restored) {
  fmt::print("Restored backup {} of {}. Contexts: {}, commits: {}\n", plan.manifest.number,
             to_the_second(plan.manifest.time), restored.contexts, restored.commits);
  fmt::print("Erasures are applied up to {}, with any later ones in the ledger. Replayed: {}\n",
             to_the_second(restored.erased_up_to), restored.erasures);
  if (restored.dropped > 0) {
    fmt::print("Contexts dropped since: {}, {}\n", restored.dropped,
               plan.with_dropped ? "brought back; repeat any `forget` that came after the drop"
                                 : "left out; --with-dropped brings them back");
  }
  if (restored.doubtful > 0) {
    fmt::print(
        "Values that a later `forget` may have been meant for: {}, left out. Contexts with such "
        "values: {}; `ctxvc audit` shows their receipts. To keep them, restore into an empty "
        "folder with --with-doubtful before the next backup, and repeat each `forget`\n",
        restored.doubtful, restored.contexts_with_doubtful);
  }
  if (restored.tokens_revoked > 0) {
    fmt::print("Tokens revoked since: {}, left out\n", restored.tokens_revoked);
  }
  if (restored.problems > 0) {
    fmt::print("Problems: {}; `ctxvc verify` lists them\n", restored.problems);
  }
  fmt::print(
      "No backup folder hears of this store's erasures until you run `ctxvc backup` on it.\n");
}

}  // namespace

void list_backups(const std::string& folder) {
  const backup::Folder backups(folder);
  fmt::print("{:>6}  {:<20}  {:>8}  {:>10}\n", "backup", "time", "contexts", "MiB");
  for (const uint64_t number : backups.numbers()) {
    try {
      const backup::Manifest manifest = backups.manifest(number);
      fmt::print("{:>6}  {:<20}  {:>8}  {:>10.2f}\n", number, to_the_second(manifest.time),
                 manifest.contexts, static_cast<double>(manifest.bytes()) / limits::kMiB);
    } catch (const Error& error) {
      fmt::print("{:>6}  {}\n", number, error.what());
    }
  }
}

void check_backups(const std::string& folder) {
  const backup::Checked checked = backup::check(backup::Folder(folder));
  for (const auto& [number, problems] : checked.problems) {
    if (problems.empty()) fmt::print("backup {}: ok\n", number);
    for (const std::string& problem : problems) fmt::print("backup {}: {}\n", number, problem);
  }
  fmt::print("ledger: {}\n", checked.ledger_problem.empty() ? "ok" : checked.ledger_problem);
  if (checked.problems.empty()) fail(ErrorCode::kDamaged, "{} holds no backup", folder);
  if (!checked.is_sound()) {
    fail(ErrorCode::kDamaged,
         "{} is damaged; replace those files from a copy, or remove them and take a new backup",
         folder);
  }
}

void restore_backup(const RestoreOptions& options, const std::string& data_folder) {
  ::umask(S_IRWXG | S_IRWXO);
  const backup::Folder folder(options.folder);
  backup::Plan plan = backup::plan_restore(folder, options.backup, options.ledgers);
  plan.with_dropped = options.with_dropped;
  plan.with_doubtful = options.with_doubtful;
  plan.with_damaged = options.with_damaged;

  if (std::error_code absent; fs::equivalent(options.folder, data_folder, absent)) {
    refuse("{} is the folder of backups; give --data a folder of its own", data_folder);
  }
  require_own_store(data_folder);
  const DataFolder data(data_folder);
  const bool has_store = !fs::is_empty(data.store_folder());
  if (has_store && !options.replace) {
    refuse("{} holds a store; restore into another folder, or move this one aside with --replace",
           data_folder);
  }
  const std::string old_ledger =
      fmt::format("{}/ctxvc-replaced-{:.12}.ledger", data_folder, folder.store().hex());
  if (has_store) save_ledger_of_old_store(data, folder, plan, old_ledger);
  if (fs::exists(old_ledger)) plan.ledgers.push_back(backup::load_ledger(old_ledger, folder));

  const backup::Restored restored = build(data, folder, plan);
  const std::string aside = has_store ? move_aside(data) : "";
  fs::rename(data.restore_folder() + "/store", data.store_folder());
  backup::sync_folder(data_folder);
  fs::remove_all(data.restore_folder());
  backup::sync_folder(data_folder);

  print(plan, restored);
  if (has_store) {
    fmt::print("The old store is now {}. No erasure reaches it there, so delete it when you can\n",
               aside);
  }
}

}  // namespace ctxvc
