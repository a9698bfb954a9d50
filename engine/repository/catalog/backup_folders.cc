#include "engine/repository/catalog/backup_folders.h"

#include <algorithm>

#include "engine/repository/format/row_kinds.h"
#include "storage/store.h"

namespace ctxvc::backup_folders {
namespace {

using keys::Table;

constexpr size_t kTagBytes = 8;

std::string tag_of(const std::string& path) {
  return std::string(sha256({path}).view().substr(0, kTagBytes));
}

// With no tag, this is the key of the row that holds the hash of the store's `home`.
std::string folder_key(std::string_view tag = "") {
  return keys::start(Table::kBackupFolders).bytes(tag).take();
}

std::string reminder_key(const ContextId& context, Serial erasure) {
  return keys::start(Table::kLedgerReminders).bytes(context.view()).fixed(raw(erasure)).take();
}

}  // namespace

std::vector<Folder> keep_only_those_of(storage::Store& store, std::string_view home) {
  const std::string hash(sha256({home}).view());
  if (store.get(folder_key()) == hash) return {};
  std::vector<Folder> foreign = list(store);
  storage::Batch batch{.makes_room = true};
  for (const Folder& folder : foreign) batch.erase(folder_key(tag_of(folder.path)));
  batch.put(folder_key(), hash);
  std::ignore = store.write(batch);
  store.sync();
  return foreign;
}

void put(storage::Store& store, const Folder& folder) {
  storage::Batch batch{.makes_room = true};
  batch.put(folder_key(tag_of(folder.path)),
            Encoder().text(folder.path).text(folder.problem).take());
  std::ignore = store.write(batch);
}

bool release(storage::Store& store, const std::string& path) {
  const std::string key = folder_key(tag_of(path));
  if (!store.get(key)) return false;
  storage::Batch batch{.makes_room = true};
  batch.erase(key);
  return store.write(batch);
}

std::vector<Folder> list(storage::Reader& store) {
  std::vector<Folder> folders;
  store.for_each(keys::under(folder_key()), [&](std::string_view key, std::string_view row) {
    Decoder in(row);
    if (key != folder_key()) folders.push_back({std::string(in.text()), std::string(in.text())});
  });
  std::ranges::sort(folders, {}, &Folder::path);
  return folders;
}

ContextId Reminder::context() const { return keys::context_of(key); }

// The row is a salt, which tells the reminder from a later one with the same key, and then the tag
// of each folder that has been updated.
bool Reminder::has_reached(const Folder& folder) const {
  return row.find(tag_of(folder.path), sizeof(Salt)) != std::string::npos;
}

void Reminder::set_reached(const Folder& folder) { row += tag_of(folder.path); }

void add_reminder(storage::Batch& batch, Random& random, const ContextId& context, Serial erasure) {
  batch.put(reminder_key(context, erasure), std::string(random.draw<Salt>().view()));
}

std::vector<Reminder> reminders(storage::Reader& store) {
  std::vector<Reminder> all;
  store.for_each(keys::all_of(Table::kLedgerReminders),
                 [&](std::string_view key, std::string_view row) {
                   all.push_back({std::string(key), std::string(row)});
                 });
  return all;
}

void replace_reminder(storage::Store& store, const Reminder& before, const Reminder& after,
                      bool is_done) {
  storage::Batch batch{.owner = std::string(before.context().view()), .makes_room = true};
  batch.require(before.key, before.row);
  is_done ? batch.erase(before.key) : batch.put(before.key, after.row);
  std::ignore = store.write(batch);
}

uint64_t count_behind(storage::Reader& store, const ContextId& context, Serial erasure) {
  const auto row = store.get(reminder_key(context, erasure));
  if (!row) return 0;
  const Reminder reminder{.row = *row};
  return std::ranges::count_if(list(store),
                               [&](const Folder& it) { return !reminder.has_reached(it); });
}

}  // namespace ctxvc::backup_folders
