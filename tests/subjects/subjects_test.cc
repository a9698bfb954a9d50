#include <gmock/gmock.h>

#include <filesystem>

#include "base/json.h"
#include "base/json_view.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/backup/fixture.h"
#include "tests/support/errors.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

constexpr std::string_view kAda = "customer-ada-17";
constexpr std::string_view kBob = "customer-bob-18";
constexpr std::string_view kMail = "ada@example.com";

std::string member(const std::string& certificate, std::string_view pointer) {
  const json::View found = json::View(certificate).at_pointer(pointer);
  return found.is_string() ? found.text() : std::string(found.raw());
}

Strings names_in(Database& database) {
  Strings names;
  for (const ContextInfo& each : database.list_contexts("", "").contexts)
    names.push_back(each.name);
  return names;
}

void tell(Database& database, std::string_view context, std::string_view text,
          Subjects subjects = {}) {
  committed(database.commit({context, {.subjects = std::move(subjects)}, {user_message(text)}}));
}

void hold(Database& database, std::string_view context, std::string_view subject,
          std::string_view key, std::string_view value, std::string_view source = "") {
  const std::string json = json::quote(value);
  committed(database.commit({.context = context,
                             .options = {.subjects = {{subject}}},
                             .set = {{.key = key, .value = json, .source = source, .pii = true}}}));
}

void populate(Database& it) {
  hold(it, "users/ada@example.com", kAda, "email", kMail);
  tell(it, "threads/1", "My own words.", {{kAda}});
  tell(it, "group", "Write to ada@example.com.", {{kAda}});
  tell(it, "group", "Bob's words.", {{kBob}});
  it.refs({RefKind::kBranch, "group", "for-ada@example.com"});
  tell(it, "notes", "ADA@example.com is customer-ada-17.");
}

class People : public BackupTest {
 protected:
  People() { populate(database()); }

  Certified forget_ada(Duration grace = {}, std::vector<std::string_view> texts = {}) {
    return database().open_case({.subject = {kAda}, .texts = std::move(texts), .grace = grace});
  }
  void run_jobs() {
    advance_cases(repository());
    sweep_all();
  }
  std::string newest_certificate() {
    return database().certificates("", "", false, "").certificates.back();
  }
  Strings branches(std::string_view context) {
    Strings names;
    const auto list = std::get<RefList>(database().refs({RefKind::kBranch, context}));
    for (const RefInfo& each : list.refs) names.push_back(each.name);
    return names;
  }
  std::string exported(std::string_view subject) {
    std::string all;
    for (const auto& each : database().export_all({subject}, true, "").records) all += each.value;
    return all;
  }
};

TEST_F(People, NoRowHoldsAnIdThatOnlyALabelHas) {
  EXPECT_FALSE(any_row_holds(kBob));
  EXPECT_EQ(database().list_contexts_of({kBob}).contexts.at(0).name, "group");
}

TEST_F(People, OwnContextsGoWithTheirNamesAndTheOthersAreCut) {
  const std::string certificate = forget_ada().certificate;
  EXPECT_THAT(context_names(), ElementsAre("group", "notes"));
  EXPECT_THAT(contents("", "group"), ElementsAre("Write to [forgotten].", "Bob's words."));
  EXPECT_THAT(contents("", "notes"), ElementsAre("[forgotten] is [forgotten]."));
  EXPECT_THAT(branches("group"), ElementsAre("for-[forgotten]", "main"));
  for (const std::string_view text : {kAda, kMail, std::string_view("own words")})
    EXPECT_FALSE(any_row_holds(text)) << text;
  EXPECT_EQ(member(certificate, "/status"), "erased");
  EXPECT_EQ(member(certificate, "/removed/contexts"), "2");
  EXPECT_EQ(member(certificate, "/removed/contexts_changed"), "2");
  EXPECT_EQ(member(certificate, "/left/contexts"), "1");
  EXPECT_EQ(newest_certificate(), certificate);
  EXPECT_THAT(damage(), IsEmpty());
  EXPECT_FAILS(forget_ada(), kNotFound, "unknown");
}

TEST_F(People, ADryRunShowsThePassagesAndChangesNothing) {
  const Rows before = rows();
  const Certified plan = database().open_case({.subject = {kAda}, .dry_run = true});
  EXPECT_EQ(rows(), before);
  EXPECT_THAT(plan.findings.forgotten.receipts.at(0).second.passages,
              ElementsAre(HasSubstr("to ⟦ada@example.com⟧.")));
  EXPECT_THAT(plan.findings.forgotten.receipts.at(1).second.passages,
              ElementsAre(HasSubstr("⟦ADA@example.com⟧ is ⟦customer-ada-17⟧.")));
  EXPECT_EQ(member(plan.certificate, "/removed"), member(forget_ada().certificate, "/removed"));
  EXPECT_FAILS(database().verify_certificate(plan.certificate), kInvalid, "no signature");
}

TEST_F(People, AValueThatMayBeSomeoneElsesIsReportedAndLeft) {
  for (const auto& [key, value] :
       Rows{{"year", "1985"}, {"town", "Manchester"}, {"street", "Rua Augusta 12"}})
    hold(database(), "users/ada@example.com", kAda, key, value);
  hold(database(), "users/ada@example.com", kAda, "guess", "Acme Incorporated", "model:m");
  hold(database(), "users/bob", kBob, "home", "4 Elm Road, Manchester");
  hold(database(), "group", kBob, "phone", "+1 415 555 0132");
  tell(database(), "notes", "1985, Manchester, Acme Incorporated, +1 415 555 0132, Rua Augusta 12");
  std::map<std::string, LeftValue::Reason> left;
  for (const LeftValue& each : forget_ada().findings.left) left[each.key + each.text] = each.reason;
  using enum LeftValue::Reason;
  EXPECT_EQ(left,
            (decltype(left){{"year", kShort}, {"town", kHeldByOthers}, {"guess", kUntrusted}}));
  EXPECT_EQ(contents("", "notes").back(),
            "1985, Manchester, Acme Incorporated, +1 415 555 0132, [forgotten]");
}

TEST_F(People, AContextThatOthersInheritFromStaysHoweverIndirectly) {
  tell(database(), "threads/2", "More.", {{kAda}});
  database().inherit({.context = "threads/1", .from = "users/ada@example.com"});
  database().inherit({.context = "threads/2", .from = "users/ada@example.com"});
  database().inherit({.context = "notes", .from = "threads/1"});
  const std::string certificate = forget_ada().certificate;
  EXPECT_THAT(context_names(), ElementsAre("group", "notes", "threads/1", "users/ada@example.com"));
  EXPECT_THAT(facts("", "notes"), IsEmpty());
  EXPECT_NE(member(certificate, "/left/names"), "0");
  EXPECT_THAT(database().list_contexts_of({kAda}).contexts, IsEmpty());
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

TEST_F(People, ACertificateIsSignedAsItStandsAndNamesNobody) {
  hold(database(), "users/ada@example.com", kAda, "name", "Ada");
  EXPECT_FAILS(database().open_case({.subject = {kAda}, .number = "for ada@example.com"}), kInvalid,
               "case number");
  const std::string signed_text =
      database()
          .open_case({.subject = {kAda},
                      .number = "DSR-7",
                      .reason = "Ada (customer-ada-17) rang from +44 20 7946 0958",
                      .author = "dpo@example.com"})
          .certificate;
  EXPECT_EQ(member(signed_text, "/reason"), "[forgotten] ([forgotten]) rang from [forgotten]");
  EXPECT_EQ(member(signed_text, "/case") + member(signed_text, "/author"), "DSR-7dpo@example.com");
  EXPECT_EQ(database().verify_certificate(json::indent(signed_text)), signed_text);
  for (const auto& [from, to] : Rows{{"DSR-7", "DSR-8"},
                                     {R"("hidden")", R"("erased")"},
                                     {R"({"id")", R"({"more":1,"id")"},
                                     {R"("case")", R"("case":"x","case")"}}) {
    std::string changed = signed_text;
    changed.replace(changed.find(from), from.size(), to);
    EXPECT_FAILS(database().verify_certificate(changed), kInvalid, "changed");
  }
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

TEST_F(People, ADryRunShowsNoValueThatAnotherForgetHides) {
  hold(database(), "threads/1", kAda, "year", "1985");
  database().forget({.context = "threads/1", .key = "year"});
  const LeftValue left =
      database().open_case({.subject = {kAda}, .dry_run = true}).findings.left.at(0);
  EXPECT_EQ(left.key + left.text, "year");
}

TEST_F(People, WhatThePersonWroteInAContextThatStaysIsCounted) {
  database().inherit({.context = "notes", .from = "threads/1"});
  const std::string certificate = forget_ada().certificate;
  EXPECT_EQ(member(certificate, "/left/written_for_person"), "2");
  EXPECT_THAT(member(certificate, "/not_reached"), HasSubstr("written for the person"));
}

TEST_F(People, AnotherSubjectsOrdinaryFactKeepsATownButNotAnAddress) {
  hold(database(), "threads/1", kAda, "city", "Amsterdam");
  committed(database().commit({.context = "users/bob",
                               .options = {.subjects = {{kBob}}},
                               .set = {{.key = "home", .value = R"("Amsterdam")"},
                                       {.key = "friend", .value = R"("ada@example.com")"}}}));
  forget_ada();
  EXPECT_TRUE(any_row_holds("Amsterdam"));
  EXPECT_FALSE(any_row_holds(kMail));
}

TEST_F(People, ADamagedContextIsCountedAndHoldsUpNoOther) {
  const ContextId id = repository().names().find("notes").value();
  storage::Batch batch;
  batch.put(keys::of(id, keys::Row::kValue, ValueId{1}), "\xFF");
  ASSERT_TRUE(repository().store().write(batch));
  restart();
  const std::string certificate = forget_ada().certificate;
  EXPECT_EQ(member(certificate, "/left/damaged_contexts"), "1");
  EXPECT_THAT(contents("", "group"), ElementsAre("Write to [forgotten].", "Bob's words."));
}

TEST_F(People, AWorkerThatWakesAfterTheRestoreHidesNothing) {
  const std::string id = member(forget_ada(24h).certificate, "/id");
  const Case record = require_case(repository(), id, "");
  database().restore_case(id, {});
  const CasePlan plan{.given = {std::string(kMail)}};
  EXPECT_THROW(hide_all(repository(), record, plan, false, [](size_t, size_t) {}), CaseLeft);
  EXPECT_THAT(contents("", "group").front(), HasSubstr(kMail));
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

// Takes a number of writes, and then refuses a number.
class FailingStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;
  bool write(const storage::Batch& batch) override {
    if (writes_left-- <= 0 && refusals_left-- > 0)
      fail(ErrorCode::kUnavailable, "the power is off");
    return ForwardingStore::write(batch);
  }
  void purge(std::span<const storage::Range> ranges) override {
    ++purges;
    ForwardingStore::purge(ranges);
  }

  int writes_left = INT_MAX;
  int refusals_left = INT_MAX;
  int purges = 0;
};

struct Site {
  ScratchFolder folder;
  ManualClock clock;
  SeededRandom random{1};
  std::unique_ptr<storage::Store> real = storage::open_rocks_store({folder.path()});
  FailingStore store{*real};
  std::optional<Database> database{std::in_place, store, clock, random, Database::Options()};
};

class CutOff : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Refusals, CutOff, ::testing::Values(1, INT_MAX));

TEST_P(CutOff, ACaseEndsAsIfNoWriteHadFailed) {
  Strings counts;
  bool was_cut_off = true;
  for (int writes = 1; was_cut_off; ++writes) {
    Site site;
    populate(*site.database);
    site.store.writes_left = writes;
    site.store.refusals_left = GetParam();
    try {
      site.database->open_case({.subject = {kAda}, .texts = {"never stored"}, .grace = {}});
      was_cut_off = site.store.writes_left < 0;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kOutcomeUnknown);
    }
    site.store.writes_left = INT_MAX;
    site.database.emplace(site.store, site.clock, site.random, Database::Options());
    site.clock.advance(10s);
    site.database->sweep();
    advance_cases(site.database->engine().repository);
    const std::string certificate =
        site.database->certificates("", "", false, "").certificates.at(0);
    EXPECT_EQ(member(certificate, "/status"), "erased") << writes;
    counts.push_back(member(certificate, "/removed") + member(certificate, "/left"));
    site.store.for_each(keys::under(""), [&](std::string_view, std::string_view row) {
      EXPECT_THAT(row, AllOf(Not(HasSubstr(kMail)), Not(HasSubstr("never stored")))) << writes;
    });
  }
  EXPECT_GT(counts.size(), 8);
  EXPECT_THAT(counts, ::testing::Each(counts.back()));
}

TEST(Cases, ThoseThatAreDueTogetherShareOnePurge) {
  Site site;
  for (int i = 0; i < 50; ++i) {
    const std::string id = fmt::format("person-{}", i);
    tell(*site.database, id, "Hello.", {{id}});
    site.database->open_case({.subject = {id}});
  }
  site.clock.advance(25h);
  advance_cases(site.database->engine().repository);
  EXPECT_EQ(site.store.purges, 1);
  EXPECT_THAT(site.database->certificates("", "", true, "").certificates, IsEmpty());
}

}  // namespace
}  // namespace ctxvc::testing
