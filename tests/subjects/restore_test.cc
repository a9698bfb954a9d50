// A request's grace period, and what a restore or a backup brings back.

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/subjects/people.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Strings names_in(Database& database) {
  Strings names;
  for (const ContextInfo& each : database.list_contexts("", "").contexts)
    names.push_back(each.name);
  return names;
}

TEST_F(People, AllIsHiddenInTheGracePeriodAndOneRestoreBringsItBack) {
  const std::string before = exported(kAda);
  const std::string id = member(forget_ada(24h).certificate, "/id");
  restart();
  EXPECT_THAT(context_names(), ElementsAre("group", "notes"));
  EXPECT_EQ(database().count_contexts(), 2);
  EXPECT_FAILS(read("", "threads/1"), kNotFound, "no context");
  EXPECT_EQ(database().search({.text = "own words", .history = true}).total, 0);
  EXPECT_FAILS(exported(kAda), kNotFound, "being forgotten");
  EXPECT_FAILS(database().restore({"notes"}, database().audit("notes", "", "").erasures.at(0).id),
               kInvalid, id);
  EXPECT_THAT(damage(), IsEmpty());
  database().collect_garbage();

  tell(database(), "threads/1", "Someone new.");
  EXPECT_EQ(member(database().restore_case("", {kAda}).certificate, "/status"), "restored");
  clock_.advance(48h);
  run_jobs();
  EXPECT_EQ(exported(kAda), before);
  EXPECT_THAT(contents("", "threads/1"), ElementsAre("Someone new."));
  EXPECT_THAT(contents("", "threads/1/restored-1"), ElementsAre("My own words."));
  EXPECT_THAT(branches("group"), ElementsAre("for-ada@example.com", "main"));
  EXPECT_EQ(database().search({.text = "own words"}).total, 1);
}

TEST_F(People, TheGracePeriodEndsByItselfAndAnUnreachableBackupMakesItOverdue) {
  back_up();
  const std::string id = member(forget_ada(24h).certificate, "/id");
  std::filesystem::rename(path_, path_ + ".away");
  clock_.advance(25h);
  EXPECT_FAILS(database().restore_case(id, {}), kNotFound, "ended");
  run_jobs();
  EXPECT_FALSE(any_row_holds(kMail));
  EXPECT_EQ(member(newest_certificate(), "/status"), "erasing");
  EXPECT_EQ(member(newest_certificate(), "/backups/behind/0"), path_);
  EXPECT_EQ(database().status().backlog.overdue_cases.size(), 1);
  EXPECT_EQ(database().certificates("", "", true, "").certificates.size(), 1);

  std::filesystem::rename(path_ + ".away", path_);
  clock_.advance(1min);
  run_jobs();
  EXPECT_EQ(member(newest_certificate(), "/backups/ledgers/0"), path_);
  EXPECT_THAT(database().status().problems, IsEmpty());
  EXPECT_THAT(database().certificates("", "", true, "").certificates, IsEmpty());
}

TEST_F(People, ARestoreOfAnOlderBackupHasNothingOfThePersonAndHasTheCertificate) {
  tell(database(), "plain", "Nothing.");
  database().refs({RefKind::kTag, "plain", "seen-ada@example.com"});
  back_up();
  const std::string certificate = forget_ada().certificate;
  const auto copy = restore();
  EXPECT_THAT(names_in(*copy->database), ElementsAre("group", "notes", "plain"));
  EXPECT_FALSE(copy->holds(kMail));
  EXPECT_FALSE(copy->holds(kAda));
  EXPECT_THAT(copy->database->list_contexts_of({kAda}).contexts, IsEmpty());
  EXPECT_THAT(copy->database->certificates("", "", false, "").certificates,
              ElementsAre(certificate));
  EXPECT_THAT(names_in(*restore({.with_dropped = true})->database),
              ElementsAre("group", "notes", "plain"));
  back_up(1);
  EXPECT_FALSE(folder_holds(kMail));
}

TEST_F(People, ARestoreInTheGracePeriodGoesOnWithTheRequest) {
  back_up();
  forget_ada(24h);
  back_up();
  for (const uint64_t number : {1, 2}) {
    const auto copy = restore({number});
    EXPECT_THAT(names_in(*copy->database), ElementsAre("group", "notes"));
    copy->database->restore_case("", {kAda});
    EXPECT_THAT(copy->contents("threads/1"), ElementsAre("My own words."));
  }
  const auto copy = restore({1});
  clock_.advance(25h);
  advance_cases(copy->database->engine().repository);
  EXPECT_FALSE(copy->holds(kMail));
  EXPECT_FALSE(restore({1})->holds(kMail));
}

TEST_F(People, ATenantSeesAndRestoresOnlyItsOwnRequests) {
  const auto seen_by = [&](std::string_view tenant) {
    return database().certificates("", tenant, false, "").certificates.size();
  };
  tell(database(), "t1/a", "One.", {{"42"}, "t1"});
  database().open_case({.subject = {"42"}});
  EXPECT_EQ(seen_by("t1"), 0);
  EXPECT_FAILS(database().restore_case("", {"42", "", "t1"}), kDenied, "'t1'");

  // A prefix that names the person would confirm a guess at them.
  tell(database(), "t1/43/a", "Two.", {{"43"}, "t1/43"});
  database().open_case({.subject = {"43", "", "t1/43"}, .grace = {}});
  EXPECT_EQ(seen_by("t1"), 1);
  EXPECT_EQ(seen_by("t1/43"), 0);
  EXPECT_FALSE(any_row_holds("t1/43"));
}

TEST_F(People, TwoInOneGracePeriodLeaveWhatTheyWouldOneAfterTheOther) {
  hold(database(), "users/ada@example.com", kAda, "street", "Rua Augusta 12");
  hold(database(), "users/bob", kBob, "street", "Rua Augusta 12");
  tell(database(), "notes", "Rua Augusta 12");
  tell(database(), "in-use", "Hello.", {{kAda, kBob}});
  forget_ada(24h);
  database().open_case({.subject = {kBob}});
  tell(database(), "in-use", "Someone else's.");
  clock_.advance(25h);
  run_jobs();
  EXPECT_THAT(context_names(), ElementsAre("in-use", "notes"));
  EXPECT_FALSE(any_row_holds("Rua Augusta"));
  EXPECT_EQ(member(newest_certificate(), "/removed/contexts"), "2");
  EXPECT_EQ(member(newest_certificate(), "/left/contexts"), "1");
}

TEST_F(People, OneOfTwoWhoIsRestoredKeepsWhatTheyShared) {
  hold(database(), "users/ada@example.com", kAda, "street", "Rua Augusta 12");
  hold(database(), "users/bob", kBob, "street", "Rua Augusta 12");
  forget_ada(24h);
  database().open_case({.subject = {kBob}, .grace = {}});
  database().restore_case("", {kAda});
  EXPECT_THAT(exported(kAda), AllOf(HasSubstr("Rua Augusta 12"), HasSubstr("Write to ada@")));
}

TEST_F(People, AWorkerThatWakesAfterTheRestoreHidesNothing) {
  const std::string id = member(forget_ada(24h).certificate, "/id");
  const Case record = require_case(repository(), id, "");
  database().restore_case(id, {});
  const CasePlan plan{.given = {std::string(kMail)}};
  EXPECT_THROW(hide_all(repository(), record, plan, false, [](size_t, size_t) {}), CaseLeft);
  EXPECT_THAT(contents("", "group").front(), HasSubstr(kMail));
}

}  // namespace
}  // namespace ctxvc::testing
