// The target that reads a folder of backups.

#include "engine/repository/transfer/backup/backup.h"

#include <filesystem>
#include <fstream>

#include "engine/repository/erasure/forget.h"
#include "engine/repository/transfer/backup/check.h"
#include "engine/repository/transfer/backup/record.h"
#include "engine/repository/transfer/backup/restore.h"
#include "engine/repository/verification/verify.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/fuzz/engine_target.h"

namespace ctxvc::testing::fuzz {
namespace {

namespace fs = std::filesystem;

// Makes its edit twice. On a file's bytes, a check must notice. Beneath the hashes, it reaches the
// parsers, and a restore must then fail cleanly or leave a store that verifies.
class BackupTarget final : public EngineTarget {
 public:
  BackupTarget() {
    write_history();
    backup::take(repository(), {.folder = original_.path()});
    database().forget({.context = kContext, .text = "sleeper", .grace = {}});
    backup::take(repository(), {.folder = original_.path(), .ledger_only = true});
    for (const auto& entry : fs::recursive_directory_iterator(original_.path())) {
      if (entry.is_regular_file())
        files_.push_back(entry.path().lexically_relative(original_.path()));
    }
    std::ranges::sort(files_);
  }

  void check(std::string_view input) override {
    const Edit edit(input);
    const ScratchFolder copy;
    fs::copy(original_.path(), copy.path(), fs::copy_options::recursive);

    const std::string& name = files_[edit.choose(files_.size())];
    const std::string bytes = read_file(copy / name);
    copy.write(name, edit.apply(bytes));
    const auto checked = unless(
        ErrorCode::kDamaged, [&] { return backup::check(backup::Folder(copy.path())).is_sound(); });
    EXPECT_EQ(checked.value_or(false), edit.apply(bytes) == bytes) << name;
    copy.write(name, bytes);

    const bool has_changed = edit_beneath_hashes(copy, edit);
    const ScratchFolder data;
    std::unique_ptr<storage::Store> restored;
    try {
      const backup::Folder folder(copy.path());
      const backup::Plan plan = backup::plan_restore(folder, 0, {});
      backup::read_extents(folder, plan.manifest);
      restored = storage::open_rocks_store({data.path()});
      backup::restore(folder, plan, *restored, clock_, random_);
    } catch (const Error& error) {
      EXPECT_TRUE(has_changed) << error.what();
      return;
    }
    Database served(*restored, clock_, random_, {});
    EXPECT_TRUE(served.verify("").damage.empty());
  }

 private:
  // Returns whether the edit has changed anything. It may leave one text as it is and not another.
  bool edit_beneath_hashes(const ScratchFolder& copy, const Edit& edit) {
    const size_t part = edit.choose(5);
    if (part < 2) {
      const char* kind = part == 0 ? "ledger" : "backup";
      const std::string path = copy / (part == 0 ? "ledger" : "backup-000001");
      const std::string record = backup::read_record(path, kind);
      backup::write_record(path, kind, edit.apply(record));
      return edit.apply(record) != record;
    }
    backup::Folder folder(copy.path(), backup::id_of(store()));
    backup::Manifest manifest = folder.manifest(1);
    backup::Pack& pack = manifest.packs.at(0);
    backup::Blob& blob = part == 2 ? pack.rows : part == 3 ? pack.index : manifest.tables.at(0);
    const std::string bytes = folder.get(blob);
    blob = folder.put(edit.apply(bytes));
    folder.publish(manifest);
    return edit.apply(bytes) != bytes;
  }

  const ScratchFolder original_;
  std::vector<std::string> files_;
  SeededRandom random_{2};
};

}  // namespace

std::unique_ptr<Target> make_backup() { return std::make_unique<BackupTarget>(); }

}  // namespace ctxvc::testing::fuzz
