#pragma once

#include "engine/repository/erasure/forget.h"
#include "engine/repository/transfer/backup/backup.h"
#include "engine/repository/transfer/backup/restore.h"
#include "tests/support/engine_fixture.h"

namespace ctxvc::testing {

// A store that a restore has filled, and an engine on it.
struct Copy {
  ScratchFolder folder;
  SeededRandom random{2};
  std::unique_ptr<storage::Store> store;
  backup::Restored restored;
  std::unique_ptr<Database> database;

  // Each message's "content".
  Strings contents(std::string_view context = "chat") const;
  // In a row, or overwritten in a file that is not compressed.
  bool holds(std::string_view text) const;
};

struct RestoreRequest {
  uint64_t number = 0;
  Strings ledgers;
  bool with_dropped = false;
  bool with_doubtful = false;
  bool with_damaged = false;
};

class BackupTest : public EngineTest {
 protected:
  backup::Taken back_up(size_t keep = 0) {
    return backup::take(repository(), {path_, false, keep});
  }
  std::unique_ptr<Copy> restore(const RestoreRequest& request = {});

  void forget_text(std::string_view text, Duration grace = {});
  void say_in(std::string_view context, std::string_view text);
  // Text that doesn't compress.
  std::string noise(size_t bytes);

  // Decodes every blob that the backup refers to.
  bool backup_holds(uint64_t number, std::string_view text) const;
  // Decodes every file in the folder.
  bool folder_holds(std::string_view text) const;
  Strings files() const;
  // Of the first pack's rows.
  std::string pack_path(uint64_t number) const;

  ScratchFolder outside_;
  std::string path_ = outside_ / "backups";
  SeededRandom noise_{3};
};

// All but those that tell a restored store from the original.
Rows lasting_rows(storage::Reader& store);
void flip_a_byte(const std::string& path);

}  // namespace ctxvc::testing
