// One request in a generated company, on each back end, judged by the files.

#include <gmock/gmock.h>

#include <filesystem>

#include "base/json.h"
#include "base/json_view.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/transfer/backup/restore.h"
#include "storage/postgres/postgres_store.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/e2e/process.h"
#include "tests/e2e/store_files.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/postgres.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::IsEmpty;

constexpr int kPeople = 10'000;
constexpr int kHer = 4321;

// Everything that is hers has this in it, and nothing else has.
std::string mark_of(int person) { return fmt::format("zq{:05}xv", person); }

class Company : public ::testing::TestWithParam<bool> {
 protected:
  Company() {
    if (GetParam()) url_ = server_.emplace().new_database();
    store_ = GetParam() ? storage::open_postgres_store({.url = url_})
                        : storage::open_rocks_store({files_.path()});
    database_.emplace(*store_, clock_, random_, Database::Options());
  }

  // A profile and a thread, which quotes the next person. Some have a file, a summary and vectors.
  void hire(int person) {
    const std::string mark = mark_of(person);
    const std::string id = "id-" + mark;
    const std::string profile = "users/" + mark + "@example.com";
    const std::string thread = fmt::format("threads/{}", person);
    const WriteOptions about{.subjects = {{id}}};
    const std::string mail = json::quote(mark + "@example.com");
    committed(
        database_->commit({.context = profile,
                           .options = about,
                           .set = {{.key = "email", .value = mail, .pii = true},
                                   {.key = "town", .value = R"("Manchester")", .pii = true}}}));
    const std::string own = user_message("My secret is secret-" + mark);
    const std::string quote =
        user_message(fmt::format("Ask {}@example.com in Manchester.", mark_of(person + 1)));
    const Committed said = committed(database_->commit({thread, about, {own, quote}}));
    if (person % 50 != kHer % 50 && person != kHer - 1) return;
    const std::string input = messages_id(said.message_ids.at(1));
    const std::string summary = json::quote("They know colleague-" + mark_of(person + 1));
    committed(database_->commit(
        {.context = thread,
         .set = {{.key = "summary", .value = summary, .derived_from = {input}}}}));
    database_->attach(
        {.context = thread, .bytes = "A scan of passport-" + mark, .name = mark + ".txt"});
    EmbedRequest request{thread, "model", 2};
    for (const std::string& text : database_->embed(request).texts)
      request.vectors.push_back({text, {1, 2}});
    database_->embed(request);
  }
  static std::string messages_id(MessageId id) { return fmt::format("{:016x}", raw(id)); }

  static Strings holders(const fs::path& folder, const std::string& text) {
    Strings found;
    // A table that a compaction is still writing doesn't decode.
    EXPECT_TRUE(eventually([&] {
      found.clear();
      try {
        for (const auto& file : fs::directory_iterator(folder)) {
          if (decoded(file.path().filename().string(), read_file(file.path())).find(text) !=
              std::string::npos)
            found.push_back(file.path());
        }
      } catch (const std::exception&) {
        return false;
      }
      return true;
    }));
    return found;
  }
  Strings files_with(const std::string& text) {
    if (!GetParam()) return holders(files_.path(), text);
    Postgres::query(url_, "CHECKPOINT");
    const std::string oid =
        Postgres::query(url_, "SELECT oid FROM pg_database WHERE datname = current_database()");
    return holders(fs::path(server_->primary_folder()) / "base" / oid, text);
  }

  // A hash of each context's rows.
  std::map<ContextId, size_t> fingerprints() {
    std::map<ContextId, size_t> all;
    store_->for_each(keys::all_of(keys::Table::kContexts),
                     [&](std::string_view key, std::string_view row) {
                       all[keys::context_of(key)] += std::hash<std::string_view>()(row);
                     });
    return all;
  }

  ScratchFolder files_;
  ScratchFolder backups_;
  std::optional<Postgres> server_;
  std::string url_;
  ManualClock clock_;
  SeededRandom random_{1};
  std::unique_ptr<storage::Store> store_;
  std::optional<Database> database_;
};

TEST_P(Company, OneRequestLeavesNothingOfThePersonAndChangesOnlyWhatQuotedThem) {
  {
    const DeferredSync at_the_end;
    for (int person = 0; person < kPeople; ++person) hire(person);
  }
  database_->back_up({backups_.path()});
  const std::string mark = mark_of(kHer);
  ASSERT_THAT(files_with(mark), ::testing::Not(IsEmpty()));
  const ContextId quoting =
      *database_->engine().repository.names().find(fmt::format("threads/{}", kHer - 1));
  std::map<ContextId, size_t> changed = fingerprints();

  const std::string id = "id-" + mark;
  const std::string certificate = database_->open_case({.subject = {id}, .grace = {}}).certificate;
  EXPECT_EQ(json::View(certificate)["status"].text(), "erased");
  EXPECT_EQ(json::View(certificate)["wal_position"].is_string(), GetParam());
  EXPECT_EQ(certificate.find(mark), std::string::npos);
  EXPECT_THAT(files_with(mark), IsEmpty());
  EXPECT_THAT(files_with(mark_of(kHer + 2)), ::testing::Not(IsEmpty()));

  const std::map<ContextId, size_t> after = fingerprints();
  EXPECT_EQ(after.size(), 2 * kPeople - 2);
  std::erase_if(changed, [&](const auto& it) {
    return !after.contains(it.first) || after.at(it.first) == it.second;
  });
  EXPECT_THAT(changed, ::testing::ElementsAre(::testing::Key(quoting)));
  const Snapshot left = database_->show({fmt::format("threads/{}", kHer - 1)});
  EXPECT_EQ(left.messages.at(1).value->bytes, user_message("Ask [forgotten] in Manchester."));
  EXPECT_THAT(left.facts, IsEmpty());

  const ScratchFolder copy;
  const backup::Folder folder(backups_.path());
  const auto restored = storage::open_rocks_store({copy.path()});
  EXPECT_EQ(backup::restore(folder, backup::plan_restore(folder, 0, {}), *restored, clock_, random_)
                .contexts,
            after.size());
  EXPECT_THAT(holders(copy.path(), mark), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(BackEnds, Company, ::testing::Bool(),
                         [](const auto& it) { return it.param ? "PostgreSQL" : "RocksDB"; });

}  // namespace
}  // namespace ctxvc::testing
