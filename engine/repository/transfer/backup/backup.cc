#include "engine/repository/transfer/backup/backup.h"

#include <algorithm>
#include <filesystem>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/format/job_locks.h"
#include "engine/repository/transfer/backup/contexts.h"
#include "engine/repository/transfer/backup/ledger.h"
#include "storage/store.h"

namespace ctxvc::backup {
namespace {

namespace fs = std::filesystem;

// The earlier backup that an incremental backup builds on.
struct Base {
  std::vector<Pack> packs;
  Extents extents;
  Time time;
};

// Returns the result of `read`, or nothing if it throws kDamaged.
template <typename Read>
auto unless_damaged(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    return std::nullopt;
  }
}

Base newest_readable(const Folder& folder) {
  for (auto numbers = folder.numbers(); !numbers.empty(); numbers.pop_back()) {
    auto base = unless_damaged([&] {
      const Manifest manifest = folder.manifest(numbers.back());
      return Base{manifest.packs, read_extents(folder, manifest), manifest.time};
    });
    if (base) return std::move(*base);
  }
  return {};
}

// The contexts of all the folder's backups. A ledger that is rebuilt after being lost must record
// the drops since every backup, not only since the last one.
Extents extents_of_all(const Folder& folder) {
  Extents all;
  for (const uint64_t number : folder.numbers()) {
    auto extents = unless_damaged([&] { return read_extents(folder, folder.manifest(number)); });
    if (extents) all.merge(*extents);
  }
  return all;
}

std::vector<Pack> copy_onto(const Base& base, storage::Reader& store, const Extents& current,
                            Folder& folder) {
  if (std::ranges::all_of(base.packs, [&](const Pack& pack) { return folder.has(pack.rows); })) {
    auto packs = unless_damaged(
        [&] { return copy_contexts(store, current, folder, base.packs, base.extents); });
    if (packs) return std::move(*packs);
  }
  // Damage was found, so take a full backup. If the damage is in the store, this reports it.
  return copy_contexts(store, current, folder, {}, {});
}

Taken take_into(Folder& folder, Repository& repository, const Request& request) {
  const Base base = newest_readable(folder);
  Ledger ledger = ledger_in(folder).value_or(Ledger{});
  // A ledger that is older than the last backup was replaced with an old copy, and has missed
  // erasures. It is rebuilt like a new one.
  if (ledger.time < base.time) ledger.time = Time();
  const Extents known = ledger.is_new() ? extents_of_all(folder) : base.extents;

  Taken taken{.time = repository.clock().now()};
  auto snapshot = repository.store().snapshot();
  repository.sync();  // A backup must hold nothing that a power cut could undo in the store.
  const Extents current = survey(*snapshot);
  taken.contexts = current.size();

  // Save the ledger first, so that no backup is ever newer than the ledger.
  update(ledger, *snapshot, known, current, taken.time);
  save_ledger(folder.ledger_path(), folder, ledger);
  taken.erasures = ledger.erasure_count();

  if (!request.ledger_only) {
    const std::vector<uint64_t> numbers = folder.numbers();
    const Manifest manifest{.number = numbers.empty() ? 1 : numbers.back() + 1,
                            .time = taken.time,
                            .contexts = taken.contexts,
                            .tables = copy_tables(*snapshot, folder),
                            .packs = copy_onto(base, *snapshot, current, folder)};
    folder.publish(manifest);
    taken.number = manifest.number;
    taken.bytes = manifest.bytes();
    taken.bytes_added = folder.bytes_added();
  }
  snapshot.reset();
  taken.removed = folder.prune(request.keep);
  return taken;
}

// Gives each folder one spelling. It doesn't ask the file system, since the folder may be
// unmounted.
std::string normal_path(const std::string& folder) {
  if (!folder.starts_with('/') || folder.find('\0') != std::string::npos) {
    refuse("the folder {} must be an absolute path on the daemon's machine", in_quotes(folder));
  }
  return (fs::path(folder) / "").lexically_normal().parent_path();
}

template <typename Work>
auto naming_file_errors(Work work) {
  try {
    return work();
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::kFailed, "can't use {}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace

Taken take(Repository& repository, const Request& request) {
  const std::string path = normal_path(request.folder);
  const MutexLock lock(repository.job_locks().backup);
  return naming_file_errors([&] {
    Folder folder(request.folder, id_of(repository.store()));
    // Register the folder before taking the snapshot, so that every erasure that the snapshot lacks
    // is later added to the folder's ledger.
    backup_folders::put(repository.store(), {path});
    try {
      return take_into(folder, repository, request);
    } catch (const Error&) {
      folder.prune(0);  // Remove the failed attempt's blobs, which may have filled the disk.
      throw;
    }
  });
}

void release(Repository& repository, const std::string& folder) {
  const MutexLock lock(repository.job_locks().backup);
  if (backup_folders::release(repository.store(), normal_path(folder))) return;
  fail(ErrorCode::kNotFound, "this store has no backups in {}; `backup` alone lists the folders",
       in_quotes(folder));
}

void add_to_ledger(Repository& repository, const std::string& path,
                   const std::set<ContextId>& contexts) {
  naming_file_errors([&] {
    // Open the folder read-only first, so that nothing is created where a disk is not mounted.
    const StoreId owner = Folder(path).store();
    if (owner != id_of(repository.store()))
      refuse("{} now holds the backups of another store", path);
    Folder folder(path, owner);
    std::optional<Ledger> ledger = ledger_in(folder);
    // If the ledger is missing, rebuild all of it. One with only these contexts would be mistaken
    // for a complete one.
    if (!ledger) return void(take_into(folder, repository, {.ledger_only = true}));
    const auto snapshot = repository.store().snapshot();
    repository.sync();  // A ledger must hold nothing that a power cut could undo in the store.
    for (const ContextId& context : contexts) update(*ledger, *snapshot, context);
    cases::merge(ledger->cases, cases::all_rows(*snapshot));
    save_ledger(folder.ledger_path(), folder, *ledger);
  });
}

}  // namespace ctxvc::backup
