// What a request removes and leaves, and what its certificate says of that.

#include <gmock/gmock.h>

#include "tests/subjects/people.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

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

}  // namespace
}  // namespace ctxvc::testing
