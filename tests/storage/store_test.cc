#include <filesystem>
#include <future>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "storage/memory/memory_store.h"
#include "storage/name_rows.h"
#include "storage/postgres/postgres_store.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/postgres.h"

namespace ctxvc::storage {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;

constexpr size_t kMegabyte = 1 << 20;

// Random bytes don't compress, so they show in a table file as they are.
std::string noise(std::mt19937& dice, size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(dice());
  return bytes;
}

class StoreContract : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "Postgres") url_ = testing::fresh_postgres_database();
    reopen();
  }

  void reopen() {
    if (GetParam() == "Memory") {
      if (!store_) store_ = std::make_unique<MemoryStore>();
      return static_cast<MemoryStore&>(*store_).lose_unsynced_writes();
    }
    store_.reset();
    // With one connection, a visitor that found it taken would wait in vain.
    store_ = url_.empty() ? open_rocks_store({folder_.path()})
                          : open_postgres_store({.url = url_, .connections_max = 1});
  }

  void put(const Strings& keys, const std::string& value = "v") {
    Batch batch;
    for (const std::string& key : keys) batch.put(key, value);
    ASSERT_TRUE(store_->write(batch));
  }

  Strings keys_in(const Range& range, size_t count_max = SIZE_MAX) {
    Strings keys;
    store_->scan(range, [&](std::string_view key, std::string_view) {
      keys.emplace_back(key);
      return keys.size() < count_max;
    });
    return keys;
  }

  Strings files_holding(const std::string& bytes) const {
    Strings paths;
    for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
      try {
        if (testing::read_file(file.path()).find(bytes) != std::string::npos)
          paths.push_back(file.path());
      } catch (const Error&) {
        if (std::filesystem::exists(file.path())) throw;  // Or it was compacted.
      }
    }
    return paths;
  }
  bool a_file_holds(const std::string& bytes) const { return !files_holding(bytes).empty(); }

  testing::ScratchFolder folder_;
  std::string url_;
  std::unique_ptr<Store> store_;
};
INSTANTIATE_TEST_SUITE_P(On, StoreContract, ::testing::Values("Rocks", "Postgres", "Memory"),
                         [](const auto& info) { return info.param; });

class RocksStore : public StoreContract {
 protected:
  // Returns some bytes of the value.
  std::string put_noise(const std::string& key) {
    const std::string value = noise(dice_, 4096);
    put({key}, value);
    return value.substr(100, 16);
  }

  // Their keys are scattered, so that files must be merged and not just moved.
  void put_megabytes(int count) {
    const std::string value = noise(dice_, kMegabyte);
    for (int i = 0; i < count; ++i) put({noise(dice_, 8)}, value);
  }

  void erase(const Range& range) {
    Batch batch;
    batch.erase(range);
    ASSERT_TRUE(store_->write(batch));
  }

  std::mt19937 dice_{1};
};
INSTANTIATE_TEST_SUITE_P(On, RocksStore, ::testing::Values("Rocks"));

TEST_P(StoreContract, GetTellsEmptyFromAbsent) {
  put({"a\0b"s}, "x\0y"s);
  put({"empty"}, "");
  EXPECT_EQ(store_->get("a\0b"s), "x\0y"s);
  EXPECT_EQ(store_->get("empty"), "");
  EXPECT_EQ(store_->get("a"), std::nullopt);
}

std::string name_row(const Strings& names) {
  Encoder row;
  for (const std::string& name : names)
    name_rows::append(row, {name, std::string(16, name.back())});
  return row.take();
}

Strings names_in(Store& store, const std::string& first, size_t count_max = SIZE_MAX) {
  Strings names;
  store.scan_names(first, [&](std::string_view name, std::string_view id) {
    EXPECT_EQ(id, std::string(16, name.back()));
    names.emplace_back(name);
    return names.size() < count_max;
  });
  return names;
}

TEST_P(StoreContract, NamesComeInOrderWhateverWasWritten) {
  std::mt19937 dice(1);
  std::map<std::string, Strings> rows;
  // Some are longer than an entry of PostgreSQL's indexes, and differ only at the end.
  const std::string long_start = noise(dice, 4000);
  const auto any_name = [&] { return (dice() % 9 == 0 ? long_start : "") + noise(dice, 9); };
  for (int round = 0; round < 60; ++round) {
    Batch batch;
    if (round % 25 == 24) {
      batch.erase(Range{"N\x40", "N\x80"});
      rows.erase(rows.lower_bound("N\x40"), rows.lower_bound("N\x80"));
    }
    for (int i = 0; i < 40; ++i) {
      const std::string key = "N" + noise(dice, 1) + std::to_string(dice() % 4);
      Strings& names = rows[key];
      dice() % 4 == 0 ? names.clear() : names.push_back(any_name());
      names.empty() ? batch.erase(key) : batch.put(key, name_row(names));
    }
    ASSERT_TRUE(store_->write(batch));
    Batch refused;
    refused.require("absent", "v");
    refused.put(rows.begin()->first, name_row({"never"}));
    ASSERT_FALSE(store_->write(refused));

    std::set<std::string> all;
    for (const auto& [key, names] : rows) all.insert(names.begin(), names.end());
    const std::string first = round % 2 == 0 ? "" : any_name();
    ASSERT_EQ(names_in(*store_, first), Strings(all.lower_bound(first), all.end()));
    ASSERT_EQ(names_in(*store_, "", 1), Strings{*all.begin()});
    ASSERT_EQ(store_->count_names(), all.size());
  }
}

TEST(NameIndex, AWriterDoesNotWaitForTheFirstListingAndIsNotMissed) {
  struct SlowRows : MemoryStore {
    void scan(const Range& range, const Visitor& visit) override {
      MemoryStore::scan(range, visit);
      if (meanwhile) std::async(std::launch::async, std::exchange(meanwhile, {})).get();
    }
    std::function<void()> meanwhile;
  } rows;
  NameIndex index(rows);
  const auto write = [&](const Strings& names) {
    Batch batch;
    batch.put("N1", name_row(names));
    const NameIndex::Update update = index.prepare(batch);
    ASSERT_TRUE(rows.write(batch));
    index.apply(update);
  };
  write({"dropped", "kept"});
  rows.meanwhile = [&] { write({"kept", "added"}); };
  Strings names;
  index.scan_names("", [&](std::string_view name, auto) { return names.emplace_back(name), true; });
  EXPECT_EQ(names, (Strings{"added", "kept"}));
  EXPECT_GT(index.memory_bytes(), 0);
}

// Each thread adds to a counter that all share, and to one of its own.
TEST_P(StoreContract, ConditionsHoldAmongConcurrentWriters) {
  const auto add_one = [&](const std::string& key) {
    for (bool is_done = false; !is_done;) {
      const std::optional<std::string> before = store_->get(key);
      Batch batch;
      batch.require(key, before);
      batch.put(key, before.value_or("") + "x");
      is_done = store_->write(batch);
    }
  };
  const size_t rounds = url_.empty() ? 1000 : 20;
  {
    std::vector<std::jthread> writers;
    for (const char* own : {"a", "b", "c", "d"}) {
      writers.emplace_back([&, own] {
        for (size_t i = 0; i < 2 * rounds; ++i) add_one(i % 2 == 0 ? "shared" : own);
      });
    }
  }
  EXPECT_EQ(store_->get("shared")->size(), 4 * rounds);
  EXPECT_EQ(store_->get("c")->size(), rounds);
}

TEST_P(StoreContract, GetManyVisitsThoseThatExist) {
  for (int i = 100; i < 300; i += 2) put({std::to_string(i)}, std::to_string(-i));
  const Strings wanted = {"0", "100", "101", "102", "200", "251", "298", "999"};
  for (const size_t count_max : {9, 2}) {
    Strings seen;
    store_->get_many(wanted, [&](std::string_view key, std::string_view value) {
      seen.push_back(std::string(key).append(value));
      return seen.size() < count_max;
    });
    Strings expected = {"100-100", "102-102", "200-200", "298-298"};
    expected.resize(std::min(count_max, expected.size()));
    EXPECT_EQ(seen, expected);
  }
}

TEST_P(StoreContract, ScanIsHalfOpenAndOrdersBytesAsUnsigned) {
  put({"b\xFF", "c", "a", "b", "b\x01"});
  EXPECT_EQ(keys_in({"b", "c"}), (Strings{"b", "b\x01", "b\xFF"}));
  EXPECT_EQ(keys_in({"a", "z"}, 2), (Strings{"a", "b"}));
  EXPECT_EQ(keys_in({"b", "b"}), Strings());
}

TEST_P(StoreContract, AShortScanSeesTheMomentItBegan) {
  put({"a", "c"});
  Strings seen;
  store_->scan({"a", "z"}, [&](std::string_view key, std::string_view) {
    put({"b"});
    seen.emplace_back(key);
    return true;
  });
  EXPECT_EQ(seen, (Strings{"a", "c"}));
}

TEST_P(StoreContract, AFailedConditionWritesNothing) {
  put({"held"}, "");
  const auto write_if = [&](const std::string& key, std::optional<std::string> value) {
    Batch batch;
    batch.put("new", "v");
    batch.require("absent", std::nullopt);
    batch.require(key, std::move(value));
    return store_->write(batch);
  };
  EXPECT_FALSE(write_if("held", std::nullopt));
  EXPECT_FALSE(write_if("held", "other"));
  EXPECT_FALSE(write_if("absent", ""));
  EXPECT_EQ(store_->get("new"), std::nullopt);
  EXPECT_TRUE(write_if("held", ""));
  EXPECT_EQ(store_->get("new"), "v");
}

TEST_P(StoreContract, ConditionsLoseNoUpdateBetweenThreads) {
  put({"count"}, "0");
  const auto add_200 = [&] {
    for (int added = 0; added < 200;) {
      const std::string before = store_->get("count").value();
      Batch batch;
      batch.require("count", before);
      batch.put("count", std::to_string(std::stoi(before) + 1));
      added += store_->write(batch);
    }
  };
  std::thread other(add_200);
  add_200();
  other.join();
  EXPECT_EQ(store_->get("count"), "400");
}

TEST_P(StoreContract, ABatchAppliesInOrderAndSurvivesReopening) {
  put({"a", "b", "c", "d", "e"});
  Batch batch;
  batch.put("bb", "v");
  batch.erase(Range{"b", "d"});
  batch.put("c", "again");
  batch.erase("e");
  ASSERT_TRUE(store_->write(batch));
  EXPECT_EQ(store_->is_synced(), store_->is_shared());
  store_->sync();
  EXPECT_TRUE(store_->is_synced());
  reopen();
  EXPECT_EQ(keys_in({"a", "z"}), (Strings{"a", "c", "d"}));
  EXPECT_EQ(store_->get("c"), "again");
}

TEST_P(StoreContract, ASnapshotStaysAsItWas) {
  put({"a", "Cb"}, "old");
  const auto snapshot = store_->snapshot();
  put({"a", "Cb", "c"}, "new");
  Strings seen;
  snapshot->scan({"", "z"}, [&](std::string_view key, std::string_view value) {
    EXPECT_EQ(snapshot->get(key), value);
    seen.push_back(std::string(key).append(value));
    return true;
  });
  EXPECT_EQ(seen, (Strings{"Cbold", "aold"}));
}

TEST_P(StoreContract, AgreesWithAMap) {
  std::mt19937 dice(2);
  // Within contexts, between them and around them.
  const auto any_key = [&] {
    std::string key(1, "BCCCD"[dice() % 5]);
    key.append(dice() % 8 == 0 ? dice() % 16 : 16, "\0a\xFF"[dice() % 3]);
    for (size_t more = dice() % 5; more > 0; --more) key += "\0ab\xFF"[dice() % 4];
    return key;
  };
  using Rows = std::vector<std::pair<std::string, std::string>>;
  std::map<std::string, std::string> model;
  for (int round = 0; round < 40; ++round) {
    Batch batch;
    for (size_t writes = dice() % 300; writes > 0; --writes) {
      const std::string key = any_key(), end = any_key();
      if (dice() % 200 == 0 && key < end) {
        batch.erase(Range{key, end});
        model.erase(model.lower_bound(key), model.lower_bound(end));
      } else if (dice() % 8 == 0) {
        batch.erase(key);
        model.erase(key);
      } else {
        model[key] =
            std::string(dice() % 50 == 0 ? 400'000 : dice() % 9, static_cast<char>(dice()));
        batch.put(key, model[key]);
      }
    }
    ASSERT_TRUE(store_->write(batch));

    std::set<std::string> wanted;
    while (wanted.size() < 400) wanted.insert(any_key());
    const auto [first, end] = std::minmax({any_key(), any_key()});
    Rows seen, expected(model.lower_bound(first), model.lower_bound(end));
    for (const std::string& key : wanted) {
      if (model.contains(key)) expected.emplace_back(key, model[key]);
    }
    const auto keep = [&](std::string_view key, std::string_view value) {
      seen.emplace_back(key, value);
      return true;
    };
    store_->scan({first, end}, keep);
    store_->get_many(Strings(wanted.begin(), wanted.end()), keep);
    ASSERT_TRUE(seen == expected) << round;
    ASSERT_EQ(keys_in({"", "z"}).size(), model.size());
  }
}

TEST_P(RocksStore, PurgeTakesErasedAndOverwrittenBytesOutOfEveryFile) {
  Strings markers;
  for (const char* key : {"a", "b", "c", "kept", "d"}) {
    if (*key == 'd') reopen();  // The last stays in the log.
    markers.push_back(put_noise(key));
  }
  store_->sync();
  Batch batch;
  batch.erase("a");
  batch.put("b", "new");
  batch.erase(Range{"c", "e"});
  ASSERT_TRUE(store_->write(batch));
  for (const std::string& marker : markers) ASSERT_TRUE(a_file_holds(marker));

  store_->purge(std::vector<Range>{{"c", "e"}, {"a", "c"}});
  for (size_t i = 0; i < markers.size(); ++i) EXPECT_EQ(a_file_holds(markers[i]), i == 3) << i;
  EXPECT_EQ(keys_in({"a", "z"}), (Strings{"b", "kept"}));
}

TEST_P(RocksStore, PurgeTakesErasedBytesOutOfTheDictionaryOfAFile) {
  const std::string marker = noise(dice_, 200);
  for (int i = 1000; i < 3000; ++i) {
    put({std::to_string(i)}, i < 2000 ? marker + noise(dice_, 200) : noise(dice_, 400));
  }
  store_->purge(std::vector<Range>{{"", "z"}});
  // Without a dictionary, each of the dozen blocks would spell the marker out.
  const std::string part = marker.substr(90, 16);
  const std::string file = testing::read_file(files_holding(part).at(0));
  ASSERT_NE(file.find("rocksdb.compression_dict"), std::string::npos);
  ASSERT_GT(file.find(part), 2000 * 200);

  erase({"1000", "2000"});
  store_->purge(std::vector<Range>{{"1000", "2000"}});
  EXPECT_FALSE(a_file_holds(part));
  EXPECT_EQ(keys_in({"", "z"}).size(), 1000);
}

TEST_P(RocksStore, PurgeFollowsBytesThatACompactionCarriesDownMeanwhile) {
  for (const std::string key : {"\x10", "\xF0", "\x11", "\xF1", "\x12"}) {
    const Range row{key, key + '\0'};
    const std::string marker = put_noise(key);
    put_megabytes(17);  // A memtable has just filled.
    erase(row);
    store_->purge({&row, 1});
    EXPECT_FALSE(a_file_holds(marker)) << key;
  }
}

TEST_P(RocksStore, PurgingAnIndexRowLeavesTheContextsFilesAlone) {
  const Range everything{"", "z"}, name{"N", "O"};
  const std::string old_context = put_noise("C1"), old_name = put_noise("N1");
  store_->purge({&everything, 1});
  const Strings before = files_holding(old_context);
  erase(name);
  store_->purge({&name, 1});
  EXPECT_FALSE(a_file_holds(old_name));
  EXPECT_EQ(files_holding(old_context), before);
}

TEST_P(RocksStore, PurgeTakesWhatWasKeptForASnapshot) {
  const Range row{"secret", "secret!"};
  const std::string marker = put_noise(row.first);
  auto snapshot = store_->snapshot();
  erase(row);
  put_megabytes(49);
  ASSERT_NE(snapshot->get(row.first), std::nullopt);
  snapshot.reset();
  store_->purge({&row, 1});
  EXPECT_FALSE(a_file_holds(marker));
}

TEST_P(RocksStore, AFolderInUseIsRefused) {
  EXPECT_FAILS(open_rocks_store({folder_.path()}), kUnavailable, "can't open");
}

}  // namespace
}  // namespace ctxvc::storage
