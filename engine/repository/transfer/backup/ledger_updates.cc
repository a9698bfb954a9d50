#include "engine/repository/transfer/backup/ledger_updates.h"

#include <algorithm>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/format/job_locks.h"
#include "engine/repository/transfer/backup/backup.h"
#include "storage/store.h"

namespace ctxvc::backup {
namespace {

// Updates one folder's ledger, and records that in `reminders`. Returns the error's message if it
// fails.
std::string tell(Repository& repository, const backup_folders::Folder& folder,
                 std::vector<backup_folders::Reminder>& reminders) {
  std::set<ContextId> contexts;
  for (const backup_folders::Reminder& reminder : reminders) {
    if (!reminder.has_reached(folder)) contexts.insert(reminder.context());
  }
  try {
    if (!contexts.empty()) add_to_ledger(repository, folder.path, contexts);
  } catch (const Error& error) {
    return error.what();
  }
  for (backup_folders::Reminder& reminder : reminders) {
    if (!reminder.has_reached(folder)) reminder.set_reached(folder);
  }
  return "";
}

// The caller must hold `JobLocks::backup`.
void tell_all(Repository& repository, std::vector<backup_folders::Folder> folders) {
  storage::Store& store = repository.store();
  const std::vector<backup_folders::Reminder> before = backup_folders::reminders(store);
  std::vector<backup_folders::Reminder> reminders = before;
  for (backup_folders::Folder& folder : folders) {
    const std::string problem = tell(repository, folder, reminders);
    if (std::exchange(folder.problem, problem) != problem) backup_folders::put(store, folder);
  }
  // A folder that another daemon has registered meanwhile doesn't need these reminders, because its
  // ledger is newer than they are.
  for (size_t i = 0; i < reminders.size(); ++i) {
    const bool is_done =
        std::ranges::all_of(folders, [&](const auto& it) { return reminders[i].has_reached(it); });
    if (is_done || reminders[i].row != before[i].row)
      backup_folders::replace_reminder(store, before[i], reminders[i], is_done);
  }
}

}  // namespace

void update_ledgers(Repository& repository, IfBusy if_busy) {
  // With no folders, leave the reminders for `LedgerUpdater` to remove, so that no caller waits.
  if (backup_folders::list(repository.store()).empty()) return;
  std::unique_lock lock(repository.job_locks().backup, std::try_to_lock);
  if (!lock && if_busy == IfBusy::kWait) lock.lock();
  if (lock) tell_all(repository, backup_folders::list(repository.store()));
}

std::vector<backup_folders::Folder> known_folders(Repository& repository) {
  return backup_folders::list(repository.store());
}

uint64_t count_behind_drop(Repository& repository, const ContextId& context) {
  return backup_folders::count_behind(repository.store(), context, Serial::kNone);
}

void LedgerUpdater::step() {
  if (const std::unique_lock lock(repository_.job_locks().backup, std::try_to_lock); lock) {
    tell_all(repository_, backup_folders::list(repository_.store()));
  }
  std::set<std::string> unreachable;
  for (const auto& [path, problem] : backup_folders::list(repository_.store())) {
    if (!problem.empty()) unreachable.insert(path);
    if (problem.empty() != unreachable_.contains(path)) continue;
    warn_(
        problem.empty()
            ? fmt::format("the backups in {} have all erasures again", path)
            : fmt::format("a restore of the backups in {} would undo erasures, since their ledger "
                          "can't be updated: {}. The daemon keeps trying; if they are gone for "
                          "good, run `backup` on that folder with `release`",
                          path, problem));
  }
  unreachable_ = std::move(unreachable);
}

}  // namespace ctxvc::backup
