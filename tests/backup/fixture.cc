#include "tests/backup/fixture.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/json_view.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/transfer/backup/record.h"
#include "storage/rocksdb/rocks_store.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;

bool has(std::string_view bytes, std::string_view text) {
  return bytes.find(text) != std::string_view::npos;
}

std::string decoded(const fs::path& path) {
  if (path.extension() == ".zst") return backup::decompress(read_file(path));
  const std::string name = path.filename();
  return backup::read_record(path, name == "ledger"             ? "ledger"
                                   : name.starts_with("backup") ? "backup"
                                                                : "backup folder");
}

}  // namespace

Strings Copy::contents(std::string_view context) const {
  Strings texts;
  for (const MessageView& message : database->show({.context = context}).messages) {
    texts.push_back(json::View(message.value->bytes)["content"].text());
  }
  return texts;
}

bool Copy::holds(std::string_view text) const {
  return std::ranges::any_of(lasting_rows(*store),
                             [&](auto& row) { return has(row.second, text); }) ||
         std::ranges::any_of(fs::directory_iterator(folder.path()),
                             [&](const auto& file) { return has(read_file(file.path()), text); });
}

std::unique_ptr<Copy> BackupTest::restore(const RestoreRequest& request) {
  const backup::Folder folder(path_);
  backup::Plan plan = backup::plan_restore(folder, request.number, request.ledgers);
  plan.with_dropped = request.with_dropped;
  plan.with_doubtful = request.with_doubtful;
  plan.with_damaged = request.with_damaged;
  auto copy = std::make_unique<Copy>();
  copy->store = storage::open_rocks_store({copy->folder.path()});
  copy->restored = backup::restore(folder, plan, *copy->store, clock_, copy->random);
  copy->database =
      std::make_unique<Database>(*copy->store, clock_, copy->random, Database::Options{});
  return copy;
}

void BackupTest::forget_text(std::string_view text, Duration grace) {
  ASSERT_EQ(database().forget({.context = kContext, .text = text, .grace = grace}).contexts, 1);
}

void BackupTest::say_in(std::string_view context, std::string_view text) {
  write({.context = context, .append = {user_message(text)}});
}

std::string BackupTest::noise(size_t bytes) {
  std::string drawn(bytes / 2, '\0');
  noise_.fill(drawn);
  return to_hex(drawn);
}

bool BackupTest::backup_holds(uint64_t number, std::string_view text) const {
  const backup::Folder folder(path_);
  return std::ranges::any_of(folder.manifest(number).blobs(),
                             [&](const backup::Blob& blob) { return has(folder.get(blob), text); });
}

bool BackupTest::folder_holds(std::string_view text) const {
  return std::ranges::any_of(files(), [&](const auto& path) { return has(decoded(path), text); });
}

Strings BackupTest::files() const {
  Strings paths;
  for (const auto& entry : fs::recursive_directory_iterator(path_)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string BackupTest::pack_path(uint64_t number) const {
  const backup::Pack pack = backup::Folder(path_).manifest(number).packs.at(0);
  return fmt::format("{}/blobs/{}.zst", path_, pack.rows.digest.hex());
}

Rows lasting_rows(storage::Reader& store) {
  Rows rows;
  store.scan(keys::under(""), [&](std::string_view key, std::string_view value) {
    const keys::Table table{key[0]};
    using enum keys::Table;
    if (table == kContexts && keys::is_derived(keys::row_of(key))) return true;
    if (!std::set{kRestoreGeneration, kPurges, kBackupFolders, kLedgerReminders}.contains(table))
      rows.emplace(key, value);
    return true;
  });
  return rows;
}

void flip_a_byte(const std::string& path) {
  std::string bytes = read_file(path);
  bytes[bytes.size() / 2] ^= 1;
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace ctxvc::testing
