#include <rocksdb/env.h>

#include <fstream>
#include <map>

#include "storage/rocksdb/log_files.h"
#include "storage/rocksdb/log_format.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/faults/faulty_disk.h"
#include "tests/faults/flips.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace ctxvc::storage {
namespace {

using namespace ctxvc::testing;
using Rows = std::map<std::string, std::string>;

class Damage : public ::testing::Test {
 protected:
  void reopen() {
    store_.reset();
    store_ = open_rocks_store({.folder = original_, .env = disk_.env()});
  }

  void put(const std::string& key, size_t size) {
    Batch batch;
    batch.put(key, rows_[key] = noise(dice_, size));
    ASSERT_TRUE(store_->write(batch));
  }

  void erase(const Range& range) {
    Batch batch;
    batch.erase(range);
    rows_.erase(rows_.lower_bound(range.first), rows_.lower_bound(range.end));
    ASSERT_TRUE(store_->write(batch));
  }

  // Whether a copy with this flip reports damage. Whatever it does serve must be right.
  bool is_reported(const std::string& path, size_t offset, unsigned mask) {
    SCOPED_TRACE(fmt::format("{} at {} ^ {}", path, offset, mask));
    return is_reported(path, [&](const std::string& file) { flip(file, offset, mask); });
  }

  bool is_reported(const std::string& path, const std::function<void(const std::string&)>& spoil) {
    const std::string copy = folder_ / "copy";
    copy_folder(original_, copy);
    spoil(copy + path.substr(original_.size()));
    FaultyDisk unsynced(copy);
    try {
      const auto store =
          open_rocks_store({.folder = copy, .env = unsynced.env(), .open_files_max = 20});
      auto expected = rows_.begin();
      store->scan({"", "~"}, [&](std::string_view key, std::string_view value) {
        const bool is_right =
            expected != rows_.end() && key == expected->first && value == expected->second;
        EXPECT_TRUE(is_right) << key;
        return is_right && (++expected, true);
      });
      EXPECT_TRUE(expected == rows_.end());
      for (const auto& [key, value] : rows_) EXPECT_TRUE(store->get(key) == value) << key;
      return false;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kDamaged) << error.what();
      EXPECT_THAT(error.what(), ::testing::HasSubstr("`repair`"));
      return true;
    }
  }

  unsigned any_mask() { return 1 + dice_() % 255; }

  std::mt19937_64 dice_{1};
  ScratchFolder folder_;
  const std::string original_ = folder_ / "store";
  FaultyDisk disk_{original_};
  std::unique_ptr<Store> store_ = open_rocks_store({.folder = original_, .env = disk_.env()});
  Rows rows_;
};

TEST_F(Damage, EveryFlipInTheLogIsReported) {
  std::vector<size_t> headers;
  const std::string log = files_named(original_, ".log").back();
  for (const size_t size : {10, 300, 70'000, 20, 500, 5}) {
    headers.push_back(std::filesystem::file_size(log));
    put(std::to_string(size), size);
  }
  headers.insert(headers.end(), {32768, 65536});
  for (const size_t header : headers) {
    for (size_t byte = 0; byte < 7; ++byte) {
      for (const unsigned mask : {1U, 4U, any_mask()}) {
        EXPECT_TRUE(is_reported(log, header + byte, mask));
      }
    }
  }
  const size_t size = std::filesystem::file_size(log);
  for (int i = 0; i < 50; ++i) EXPECT_TRUE(is_reported(log, dice_() % size, any_mask()));
  for (size_t at = headers[5]; at < size; ++at) EXPECT_TRUE(is_reported(log, at, any_mask()));
}

TEST_F(Damage, ALogCutShortAnywhereIsATornTail) {
  const std::vector<std::string> records = {noise(dice_, 40), noise(dice_, 33'000), "last"};
  const std::string log = frame_log(records);
  EXPECT_EQ(parse_log(log).records, records);
  for (size_t size = 0; size < log.size(); size += size < 100 || size > 32'700 ? 3 : 4001) {
    const LogContent content = parse_log(log.substr(0, size));
    EXPECT_TRUE(content.holes.empty()) << size;
    EXPECT_TRUE(std::equal(content.records.begin(), content.records.end(), records.begin()));
  }
}

TEST(LogFiles, ALogIsDurableBeforeTheNextStarts) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const ScratchFolder folder;
    FaultyDisk disk(folder.path());
    LogFiles files(disk.env()->GetFileSystem(), folder.path());
    std::array<std::unique_ptr<rocksdb::FSWritableFile>, 2> logs;
    for (size_t i = 0; i < logs.size(); ++i) {
      const std::string path = folder / fmt::format("{}.log", i);
      ASSERT_TRUE(files.NewWritableFile(path, {}, &logs[i], nullptr).ok());
      ASSERT_TRUE(logs[i]->Append("batch", {}, nullptr).ok() && logs[i]->Flush({}, nullptr).ok());
    }
    disk.cut_power(seed);
    EXPECT_EQ(read_file(folder / "0.log"), "batch");
  }
}

TEST_F(Damage, EveryFlipInTheManifestIsReported) {
  put("a", 10);
  store_->purge(std::vector<Range>{{"a", "b"}});
  store_.reset();
  const std::string manifest = files_named(original_, "MANIFEST").back();
  for (size_t at = 0; at < std::filesystem::file_size(manifest); ++at) {
    EXPECT_TRUE(is_reported(manifest, at, any_mask()));
  }
  EXPECT_TRUE(is_reported(original_ + "/CURRENT", 12, 1));
}

TEST_F(Damage, AManifestCutShortIsReportedOrCostsNothing) {
  for (const char* key : {"a", "b", "c"}) {
    reopen();
    put(key, 10);
    store_->purge({});
    put(std::string(key) + key, 10);
  }
  store_.reset();
  const std::string manifest = files_named(original_, "MANIFEST").back();
  size_t reported = 0;
  for (size_t size = 0; size < std::filesystem::file_size(manifest); size += 3) {
    SCOPED_TRACE(size);
    const auto cut = [&](const std::string& file) { std::filesystem::resize_file(file, size); };
    if (is_reported(manifest, cut)) ++reported;
  }
  EXPECT_GT(reported, 50);
}

TEST_F(Damage, AFirstFlushThatACrashInterruptedIsNoDamage) {
  put("a", 10);
  const std::string manifest = files_named(original_, "MANIFEST").back();
  EXPECT_FALSE(is_reported(manifest, [](const std::string& file) {
    std::ofstream(std::filesystem::path(file).replace_filename("000099.sst")) << "unfinished";
  }));
}

// The newer table overwrites and erases rows of the older, which must not show through.
TEST_F(Damage, NoFlipInATableIsServedOrSkipped) {
  for (int i = 10; i < 50; ++i) put(std::to_string(i), 2000);
  reopen();
  for (int i = 10; i < 50; i += 2) put(std::to_string(i), 2000);
  erase({"20", "30"});
  store_.reset();
  const std::string table = files_named(original_, ".sst").back();
  const size_t size = std::filesystem::file_size(table);
  constexpr size_t kIndexesBytes = 1300;
  for (int i = 0; i < 20; ++i) {
    EXPECT_TRUE(is_reported(table, dice_() % (size - kIndexesBytes), any_mask()));
  }
  // Some of these are in padding, or in a filter that a read can do without.
  for (size_t back = 1; back < kIndexesBytes; back += back < 54 ? 1 : 17) {
    is_reported(table, size - back, any_mask());
  }
}

TEST_F(Damage, AScanThatEntersADamagedFileStops) {
  for (const std::string key : {"a", "b", "c", "d", "e", "f"}) {
    put(key, 1000);
    store_->purge(std::vector<Range>{{key, key + "z"}});
  }
  store_.reset();
  const auto tables = files_named(original_, ".sst");
  ASSERT_EQ(tables.size(), 6);
  for (const std::string& table : tables) {
    EXPECT_TRUE(is_reported(table, 100, 1));
    // Only the first few are opened with the store.
    EXPECT_TRUE(is_reported(table, std::filesystem::file_size(table) - 1, 1));
  }
}

TEST_F(Damage, WritesGoOnPastADamagedBlock) {
  put("a", 1000);
  put("z", 1000);
  store_.reset();
  flip(files_named(original_, ".sst").back(), 100);
  reopen();
  EXPECT_FAILS(store_->purge(std::vector<Range>{{"a", "b"}}), kDamaged, "`repair`");
  put("m", 100);
  store_->sync();
  EXPECT_EQ(store_->get("m"), rows_["m"]);
  EXPECT_EQ(store_->write_obstacle(), std::nullopt);
  EXPECT_FAILS(store_->get("a"), kDamaged, "`repair`");
}

}  // namespace
}  // namespace ctxvc::storage
