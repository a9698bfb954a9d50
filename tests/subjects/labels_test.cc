// Whom a context is about, for which tenant, and what an export then holds.

#include <gmock/gmock.h>

#include "tests/subjects/people.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

TEST_F(People, NoRowHoldsAnIdThatOnlyALabelHas) {
  EXPECT_FALSE(any_row_holds(kBob));
  EXPECT_EQ(database().list_contexts_of({kBob}).contexts.at(0).name, "group");
}

TEST_F(People, AnExportHasHistoryAndFilesAndNothingOfOthers) {
  hold(database(), "users/ada@example.com", kAda, "email", "new@example.com");
  hold(database(), "group", kBob, "phone", "+1 415 555 0132");
  tell(database(), "group", "Is your number +1 415 555 0132?", {{kAda}});
  tell(database(), "group", "Nobody's words.");
  const std::string file = noise(3 * limits::kPageBytes);
  database().attach({.context = "threads/1",
                     .bytes = file,
                     .name = "scan.bin",
                     .type = "application/octet-stream"});
  std::string records;
  std::string bytes;
  for (std::string page;;) {
    const Export some = database().export_all({kAda}, true, page);
    for (const auto& each : some.records) records += each.value;
    for (const auto& each : some.files) bytes.insert(each.offset, each.bytes);
    if ((page = some.next).empty()) break;
  }
  EXPECT_THAT(records, AllOf(HasSubstr(R"("ada@example.com")"), HasSubstr("new@example.com"),
                             HasSubstr("own words"), HasSubstr("number [withheld]?"),
                             Not(HasSubstr("Bob's")), Not(HasSubstr("Nobody's"))));
  EXPECT_TRUE(bytes == file);
  // The context is then about Ada alone, but Bob's words are still not hers.
  database().open_case({.subject = {kBob}, .grace = {}});
  EXPECT_THAT(exported(kAda), Not(HasSubstr("Bob's")));
}

TEST_F(People, TenantsKeepTheirOwnPeopleAndAnOperatorsLabelCountsForEach) {
  tell(database(), "t1/a", "One.", {{"42"}, "t1"});
  tell(database(), "t1/old", "Old.", {{"42"}});
  tell(database(), "t2/a", "Two.", {{"42"}, "t2/"});
  tell(database(), "loose", "Three.", {{"42"}});
  EXPECT_FAILS(database().open_case({.subject = {"42"}}), kInvalid, "'/', 't1', 't2'");
  EXPECT_EQ(database().list_contexts_of({"42", "", "/"}).contexts.size(), 2);
  database().open_case({.subject = {"42", "t1"}});
  EXPECT_THAT(context_names("t1"), IsEmpty());
  EXPECT_THAT(context_names("t2"), ElementsAre("t2/a"));
  for (const std::string_view id : {"", " ", "42\r",
                                    "\xEF\xBB\xBF"
                                    "42"})
    EXPECT_FAILS(tell(database(), "c", "x", {{id}}), kInvalid, "subject");
}

TEST_F(People, ARepeatedRequestNeverErasesAnotherTenantsPerson) {
  for (const std::string tenant : {"t1", "t2", "t3"}) {
    tell(database(), tenant + "/own", "Mine.", {{"only-" + tenant}, tenant});
    if (tenant != "t3") tell(database(), tenant + "/a", "Same id.", {{"42"}, tenant});
  }
  tell(database(), "t1/old", "An operator's label.", {{"only-t1"}});
  database().open_case({.subject = {"only-t1", "t1"}});
  database().open_case({.subject = {"only-t3"}});
  database().open_case({.subject = {"42", "t1"}, .grace = {}});
  EXPECT_FAILS(database().open_case({.subject = {"42"}}), kInvalid, "give 't2' as `prefix`");
  EXPECT_FAILS(database().open_case({.subject = {kAda}}), kInvalid, "give '/' as `tenant`");
  database().open_case({.subject = {kAda, "", "/"}});
  database().open_case({.subject = {"42", "t2"}});
  EXPECT_THAT(context_names("t2"), ElementsAre("t2/own"));
}

TEST_F(People, ANamedTenantIsNeverTakenForAnother) {
  tell(database(), "t1/team/a", "One.", {{"42"}, "t1/team"});
  for (const std::string_view tenant : {"/", "t1"}) {
    EXPECT_FAILS(database().open_case({.subject = {"42", "", tenant}}), kNotFound, "'t1/team'");
    const LabelCounts removed =
        database().label({.context = "t1/team/a", .subjects = {{"42"}, tenant}, .remove = true});
    EXPECT_EQ(removed.contexts, 0);
  }
  database().label({.prefix = "t1", .subjects = {{"42"}}});
  EXPECT_EQ(database().list_contexts_of({"42"}).contexts.size(), 1);
  EXPECT_EQ(database().list_contexts_of({"42", "t1/team", "t1"}).contexts.size(), 1);
}

TEST_F(People, WhatWasWrittenForNobodyInASharedContextNeverBecomesTheLastPersons) {
  tell(database(), "old", "Bob's secret.");
  committed(database().commit(
      {.context = "old", .set = {{.key = "street", .value = R"("4 Elm Road")", .pii = true}}}));
  tell(database(), "notes", "4 Elm Road");
  database().label({.context = "old", .subjects = {{kAda, kBob}}});
  database().open_case({.subject = {kBob}, .grace = {}});
  EXPECT_THAT(exported(kAda), Not(HasSubstr("secret")));
  forget_ada();
  EXPECT_EQ(contents("", "notes").back(), "4 Elm Road");
}

TEST_F(People, ExistingContextsAreLabelledByPrefixOrMetadataWithNoCommit) {
  const CommitId head = write({.context = "old/1",
                               .options = {.metadata = R"({"md":{"user_id":7}})"},
                               .append = {user_message("x")}})
                            .commit;
  tell(database(), "old/2", "y");
  const LabelCounts done = database().label({.prefix = "old", .from_metadata = "user_id"});
  EXPECT_EQ(std::pair(done.contexts, done.skipped), std::pair(uint64_t{1}, uint64_t{1}));
  EXPECT_EQ(read("", "old/1").commit, head);
  database().label({.prefix = "old", .subjects = {{"7"}}, .dry_run = true});
  EXPECT_EQ(database().list_contexts_of({"7"}).contexts.size(), 1);
  database().label({.prefix = "old", .subjects = {{"7"}}});
  database().label({.context = "old/1", .subjects = {{"7"}}, .remove = true});
  EXPECT_EQ(database().list_contexts_of({"7"}).contexts.at(0).name, "old/2");
}

TEST_F(People, LabelsAndTheirErasureTravelInBundles) {
  const auto pull = [&] {
    const std::string bytes = database().send_bundle("group", "", false, "").data;
    std::get<bundle::Unbundled>(database().unbundle({.bytes = bytes, .context = "far/group"}));
  };
  pull();
  EXPECT_EQ(database().list_contexts_of({kAda, "far"}).contexts.size(), 1);
  database().open_case({.subject = {kAda, "group"}, .texts = {kMail}, .grace = {}});
  pull();
  EXPECT_THAT(database().list_contexts_of({kAda, "far"}).contexts, IsEmpty());
  EXPECT_THAT(branches("far/group"), UnorderedElementsAre("for-[forgotten]", "main"));
}

}  // namespace
}  // namespace ctxvc::testing
