#include "tests/support/postgres.h"

#include <atomic>
#include <future>
#include <mutex>
#include <set>
#include <thread>

#include "storage/postgres/connection.h"
#include "storage/postgres/postgres_store.h"
#include "storage/postgres/url.h"
#include "tests/support/errors.h"

namespace ctxvc::storage {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::Postgres;

const std::string kContext(16, 'x');
const std::string kRow = "C" + kContext + "v";

void put(Store& store, const std::string& key, const std::string& value) {
  Batch batch{.owner = kContext};
  batch.put(key, value);
  ASSERT_TRUE(store.write(batch));
}

bool eventually(const std::function<bool()>& holds) {
  for (int attempt = 0; attempt < 3000; ++attempt) {
    try {
      if (holds()) return true;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kUnavailable) << error.what();
    }
    std::this_thread::sleep_for(20ms);
  }
  return false;
}

void in_parallel(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> results;
  results.reserve(count);
  for (int i = 0; i < count; ++i) results.push_back(std::async(std::launch::async, work, i));
  for (auto& result : results) result.get();
}

class SharedStore : public ::testing::Test {
 protected:
  std::unique_ptr<Store> open(std::chrono::milliseconds timeout = 20s) const {
    return open_postgres_store({.url = url_, .timeout = timeout});
  }
  std::string query(const std::string& sql) const { return Postgres::query(url_, sql); }

  const std::string url_ = testing::fresh_postgres_database();
};

TEST_F(SharedStore, DaemonsThatStartTogetherMakeOneSetOfTables) {
  in_parallel(6, [&](int i) { put(*open(), std::to_string(i), "v"); });
  EXPECT_EQ(query("SELECT count(*) FROM ctxvc.index_data"), "6");
  EXPECT_EQ(query("SELECT count(*) FROM ctxvc.layout"), "1");
  query("UPDATE ctxvc.layout SET version = 3");
  EXPECT_FAILS(open(), kInvalid, "layout 3");
}

TEST_F(SharedStore, EveryRowCarriesItsContext) {
  put(*open(), kRow, "v");
  put(*open(), "D", "v");
  EXPECT_EQ(query("SELECT encode(context, 'escape') FROM ctxvc.context_data"), kContext);
  EXPECT_EQ(query("SELECT encode(context, 'escape') FROM ctxvc.index_data"), kContext);
}

TEST_F(SharedStore, OnlyOneDaemonFindsAKeyAbsent) {
  std::atomic<int> wins = 0;
  in_parallel(4, [&](int daemon) {
    const auto store = open();
    for (int i = 0; i < 60; ++i) {
      const std::string key = (i % 2 == 0 ? kRow : "N") + std::to_string(i);
      Batch batch;
      batch.require(key, std::nullopt);
      batch.put(key, "v");
      // One of them has too many keys to lock each.
      for (int more = 0; daemon == 0 && more < 100; ++more) batch.erase(std::to_string(more));
      wins += store->write(batch);
    }
  });
  EXPECT_EQ(wins, 60);
}

TEST_F(SharedStore, HintsReachOthersAndAGapIsAnnounced) {
  std::mutex mutex;
  std::set<std::string> heard;
  const auto has_heard = [&](const std::string& owner) {
    const std::lock_guard lock(mutex);
    return heard.erase(owner) != 0;
  };
  const auto writer = open(), listener = open();
  listener->listen([&](std::string_view owner) {
    const std::lock_guard lock(mutex);
    heard.emplace(owner);
  });
  ASSERT_TRUE(eventually([&] {
    put(*writer, kRow, "v");
    return has_heard(kContext);
  }));
  EXPECT_EQ(listener->get(kRow), "v");
  has_heard("");
  query(
      "SELECT count(pg_terminate_backend(pid, 10000)) FROM pg_stat_activity"
      " WHERE datname = current_database() AND application_name = 'ctxvc'");
  EXPECT_TRUE(eventually([&] { return has_heard(""); }));
  EXPECT_EQ(listener->get(kRow), "v");
  put(*writer, kRow, "again");
}

TEST_F(SharedStore, APurgeAndALockHoldUpOnlyThePartitionConcerned) {
  const auto store = open(1s);
  const std::string other = "C" + std::string(16, 'y') + "v";
  for (const std::string& key : {kRow, other}) put(*store, key, "v");
  const auto files = [&] {
    return query(
        "SELECT string_agg(relfilenode::text, ' ' ORDER BY relname) FROM pg_class"
        " WHERE relname IN ('context_data_56', 'context_data_57')");
  };
  const std::string before = files();
  const Range own{kRow, kRow + "z"};
  store->purge({&own, 1});
  const std::string after = files();
  EXPECT_NE(after.substr(0, after.find(' ')), before.substr(0, before.find(' ')));
  EXPECT_EQ(after.substr(after.find(' ')), before.substr(before.find(' ')));

  postgres::Connection rewriter(url_, 5s);
  rewriter.run({"BEGIN"});
  rewriter.run({"LOCK TABLE ctxvc.context_data_56"});
  put(*store, other, "w");
  EXPECT_EQ(store->get(other), "w");
  EXPECT_FAILS(store->get(kRow), kUnavailable, "lock");
}

TEST_F(SharedStore, PurgeRemovesDeadRowsOnceNothingHoldsThem) {
  const auto store = open(1s);
  query("CREATE EXTENSION pageinspect");
  query("ALTER TABLE ctxvc.context_data ALTER value SET STORAGE EXTERNAL");
  const auto rows_in_pages = [&] {
    return query(
        "SELECT count(t_data) FROM pg_class, unnest(ARRAY[oid, reltoastrelid]) AS part,"
        " generate_series(0, pg_relation_size(part) / 8192 - 1) AS page,"
        " heap_page_items(get_raw_page(part::regclass::text, page))"
        " WHERE relname ~ '^context_data' AND relkind = 'r'");
  };
  const Range all{"C", "D"};
  const auto fill_and_erase = [&] {
    put(*store, kRow + "large", std::string(1'000'000, 'x'));
    put(*store, kRow + "small", "x");
    auto snapshot = store->snapshot();
    Batch batch;
    batch.erase(all);
    EXPECT_GT(store->disk_bytes(all), 1'000'000);
    EXPECT_TRUE(store->write(batch));
    EXPECT_EQ(store->disk_bytes(all), 0);
    return snapshot;
  };
  auto snapshot = fill_and_erase();
  EXPECT_FAILS(store->purge({&all, 1}), kUnavailable, "keeps erased rows for the snapshot");
  EXPECT_NE(rows_in_pages(), "0");
  snapshot.reset();
  store->purge({&all, 1});
  EXPECT_EQ(rows_in_pages(), "0");

  const uint64_t bytes = store->disk_bytes();
  fill_and_erase();
  EXPECT_GT(store->disk_bytes(), bytes + 1'000'000);
}

TEST(PostgresServer, ABadUrlOrRoleIsExplainedWithoutThePassword) {
  Postgres server;
  const auto message_for = [](const std::string& url) -> std::string {
    try {
      open_postgres_store({url});
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), Not(HasSubstr("sesame")));
      return error.what();
    }
    return "";
  };
  const std::string admin = server.url("postgres"), own = server.url("postgres", "app:sesame");
  for (const char* login : {"app:sesame%zz", "app:open sesame%", "app:sesame%00"}) {
    EXPECT_THAT(message_for(server.url("postgres", login)), HasSubstr("can't be read")) << login;
  }
  EXPECT_THAT(message_for(own + "?sesame"), HasSubstr("can't be read"));
  EXPECT_THAT(message_for(own), HasSubstr("password authentication failed"));
  Postgres::query(admin, "CREATE ROLE app LOGIN PASSWORD 'sesame'");
  EXPECT_THAT(message_for(server.url("typo", "app:sesame")), HasSubstr("\"typo\" does not exist"));
  EXPECT_THAT(message_for(own), HasSubstr("have CREATE on the database"));
  Postgres::query(admin, "CREATE SCHEMA ctxvc AUTHORIZATION app");
  const Range all{"", "z"};
  open_postgres_store({own})->purge({&all, 1});
  Postgres::query(admin, "ALTER TABLE ctxvc.index_data OWNER TO postgres");
  EXPECT_THAT(message_for(own), HasSubstr("must own the table ctxvc.index_data"));
  server.kill_primary();
  EXPECT_THAT(message_for(own), HasSubstr("Connection refused"));
}

TEST(PostgresUrl, OneThatWouldSpillItsPasswordOrNamesNoHostIsRefused) {
  for (const char* url : {"postgresql://app:open@sesame@db/x", "postgresql://app:sesame/x@db/x",
                          "postgresql://app:12/sesame@db/x", "postgresql://db?password=sesame@x",
                          "mysql://app:sesame@db/x", "host=db user= password=sesame"}) {
    EXPECT_FAILS(postgres::check_url(url), kInvalid, "can't be read; write postgresql://") << url;
  }
  for (const char* url : {"", "postgresql:///x"}) {
    EXPECT_FAILS(postgres::check_url(url), kInvalid, "names no host");
  }
  postgres::check_url("postgres://me%40corp:a%2Fb@one:5432,[::1]/x?sslmode=require");
}

TEST(PostgresUrl, OneForAnotherMachineMustChooseItsEncryption) {
  for (const std::string url : {"postgresql://db/x", "postgresql://localhost,10.0.0.1/x",
                                "postgresql://127.0.0.1.example/x"}) {
    EXPECT_FAILS(postgres::check_url(url), kInvalid, "add ?sslmode=verify-full") << url;
    postgres::check_url(url + "?sslmode=disable");
  }
  EXPECT_FAILS(postgres::check_url("host=localhost hostaddr=10.0.0.1"), kInvalid, "sslmode");
  postgres::check_url("postgresql://localhost,127.0.0.2:5,[::1]/x");
  postgres::check_url("postgresql:///x?host=/run/postgresql");
}

TEST_F(SharedStore, AServerThatWouldLogValuesIsRefused) {
  const std::string alter = "ALTER DATABASE " + query("SELECT current_database()");
  for (const auto& [name, value] : {std::pair{"log_statement", "mod"},
                                    {"log_min_duration_statement", "1s"},
                                    {"log_min_duration_sample", "0"},
                                    {"log_transaction_sample_rate", "0.1"}}) {
    query(fmt::format("{} SET {} = '{}'", alter, name, value));
    EXPECT_FAILS(open(), kUnavailable, name);
    query(alter + " SET log_parameter_max_length = 0");
    put(*open(), kRow, "v");
    query(alter + " RESET ALL");
  }
}

TEST(PostgresServer, ACommitThatTheStandbyLacksIsNeverCalledDurable) {
  Postgres server(Postgres::kWithSynchronousStandby);
  const std::string url = server.new_database();
  Postgres::query(url, "ALTER ROLE postgres SET synchronous_commit = off");
  const auto store = open_postgres_store({.url = url, .timeout = 2s});
  server.kill_standby();
  const std::string waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
  std::thread canceller([&] { Postgres::await(url, "SELECT pg_cancel_backend(pid)" + waiting); });
  EXPECT_FAILS(put(*store, kRow, "v"), kOutcomeUnknown, "canceling wait");
  canceller.join();
  EXPECT_EQ(store->get(kRow), "v");
  EXPECT_FALSE(store->is_synced());
  EXPECT_FAILS(store->sync(), kOutcomeUnknown, "did not answer");
  EXPECT_FAILS(put(*store, kRow, "w"), kUnavailable, "waiting for a synchronous standby");
  EXPECT_NE(store->write_obstacle(), std::nullopt);

  server.restart_standby();
  ASSERT_TRUE(eventually([&] { return !store->write_obstacle(); }));
  store->sync();
  EXPECT_TRUE(store->is_synced());

  server.kill_primary();
  EXPECT_FAILS(store->get(kRow), kUnavailable, "read-only");
  EXPECT_FAILS(put(*store, kRow, "w"), kUnavailable, "can't connect");
  EXPECT_NE(store->write_obstacle(), std::nullopt);
  server.promote_standby();
  EXPECT_TRUE(eventually([&] { return store->get(kRow) == "v"; }));
  put(*store, kRow, "w");
}

TEST(PostgresServer, PurgeClaimsNothingWhileASlotKeepsRows) {
  Postgres server(Postgres::kWithSynchronousStandby);
  const std::string admin = server.url("postgres");
  Postgres::query(admin, "CREATE ROLE app LOGIN PASSWORD 'app'");
  Postgres::query(admin, "CREATE SCHEMA ctxvc AUTHORIZATION app");
  Postgres::query(admin, "SELECT pg_create_physical_replication_slot('behind')");
  const std::string standby = admin + "?target_session_attrs=standby";
  Postgres::query(standby, "ALTER SYSTEM SET primary_slot_name = 'behind'");
  Postgres::query(standby, "ALTER SYSTEM SET hot_standby_feedback = on");
  Postgres::query(standby, "SELECT pg_reload_conf()");
  Postgres::await(admin, "SELECT xmin IS NOT NULL FROM pg_replication_slots");
  const auto store = open_postgres_store({.url = server.url("postgres", "app:app"), .timeout = 1s});
  server.kill_standby();
  const Range all{"", "z"};
  EXPECT_FAILS(store->purge({&all, 1}), kUnavailable, "the replication slot behind");
  Postgres::query(admin, "SELECT pg_drop_replication_slot('behind')");
  store->purge({&all, 1});
}

TEST(PostgresServer, AConnectionLostInACommitLeavesItsOutcomeUnknown) {
  Postgres server(Postgres::kWithSynchronousStandby);
  const std::string url = server.new_database();
  const auto store = open_postgres_store({.url = url, .timeout = 1min});
  server.kill_standby();
  std::thread killer([&] {
    Postgres::await(url, "SELECT true FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    server.kill_primary();
  });
  EXPECT_FAILS(put(*store, kRow, "v"), kOutcomeUnknown, "lost");
  killer.join();
}

}  // namespace
}  // namespace ctxvc::storage
