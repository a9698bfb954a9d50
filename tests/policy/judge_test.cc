#include <gmock/gmock.h>

#include "base/json.h"
#include "tests/policy/world.h"

namespace ctxvc::policy {
namespace {

using json::quote;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<Finding> write(const Policy& policy, const World& before,
                           const std::vector<Given>& changes, Moves moves = Moves::kOneStep) {
  World after = before;
  after.apply(changes);
  std::vector<std::string> keys;
  keys.reserve(changes.size());
  for (const Given& change : changes) keys.push_back(change.key);
  return check_write(policy, before.facts(), after.facts(), keys, moves);
}

std::string brief(const std::vector<Finding>& findings) {
  std::string out;
  for (const Finding& each : findings) out += (out.empty() ? "" : " ") + each.key + ':' + each.rule;
  return out;
}

class Desk : public ::testing::Test {
 protected:
  std::string refusals(const World& before, const std::vector<Given>& changes,
                       Moves moves = Moves::kOneStep) const {
    return brief(write(policy_, before, changes, moves));
  }
  std::string errors(World world) const {
    world.apply({{"customer_id", quote("C-000001")}, {"order_id", quote("AB12345678")}});
    return brief(validate(policy_, world.facts(), Time()).errors);
  }
  static Given status(std::string_view name) { return {"return_status", quote(name)}; }

  const Policy policy_ = example();
};

TEST_F(Desk, ValuesMustFitTheirFields) {
  for (const auto& [key, good, bad, rule] : std::vector<std::array<std::string, 4>>{
           {"phone", quote(""), "null", "type"},
           {"quantity", "2.0", "2.5", "type"},
           {"quantity", "1", "0", "range"},
           {"refund_amount", "10000", "10000.0000000000000001", "range"},
           {"label_sent", "false", "0", "type"},
           {"photos", "[]", "{}", "type"},
           {"return_windows", "{}", "[]", "type"},
           {"risk", quote("low"), quote("Low"), "values"},
           {"return_status", quote("requested"), quote("lost"), "values"},
           {"customer_id", quote("C-123456"), quote("C-123456\n"), "pattern"}}) {
    EXPECT_EQ(refusals({}, {{key, good}}), "");
    EXPECT_EQ(refusals({}, {{key, bad}}), std::string(key).append(":").append(rule));
  }
  EXPECT_EQ(refusals({{"quantity", "0"}}, {{"undeclared", "0"}}), "");
}

TEST_F(Desk, AQuotedNumberNamesItsCure) {
  const Finding found = write(policy_, {}, {{"quantity", quote("12")}}).at(0);
  EXPECT_EQ(found.value, quote("12"));
  EXPECT_THAT(found.message, HasSubstr(R"('quantity' is "12", but must be a whole number)"));
  EXPECT_THAT(found.message, HasSubstr("as a JSON value"));
  EXPECT_THAT(write(policy_, {}, {{"quantity", quote("some")}}).at(0).message,
              Not(HasSubstr("as a JSON value")));
}

TEST_F(Desk, ALongValueIsCutToValidJson) {
  std::string text;
  for (int i = 0; i < 1000; ++i) text += "东";
  for (const std::string& value : {quote(text), '[' + quote(text) + ']'}) {
    const Finding found = write(policy_, {}, {{"quantity", value}}).at(0);
    EXPECT_LT(found.message.size(), 200);
    EXPECT_FALSE(json::check(found.value));
  }
}

TEST_F(Desk, TasksMoveAsDeclared) {
  const std::string refused = "return_status:transition";
  EXPECT_EQ(refusals({}, {status("processing")}), refused);
  EXPECT_EQ(refusals({status("unknown")}, {status("processing")}), refused);
  EXPECT_EQ(refusals({status("requested")}, {status("rejected")}), "");
  EXPECT_EQ(refusals({status("rejected")}, {status("rejected")}), "");
  EXPECT_EQ(refusals({status("rejected")}, {{"return_status", ""}}), "");
  EXPECT_EQ(write(policy_, {status("requested")}, {status("processing")}).at(0).message,
            R"('return_status' is "processing", but from "requested" it may only move to )"
            R"("awaiting_parcel" or "rejected")");
  EXPECT_EQ(refusals({}, {status("processing")}, Moves::kAnyPath), "");
  EXPECT_EQ(refusals({status("lapsed")}, {status("processing")}, Moves::kAnyPath), "");
  EXPECT_EQ(refusals({status("processing")}, {status("lapsed")}, Moves::kAnyPath), refused);
  EXPECT_EQ(refusals({status("processing")}, {status("lapsed")}, Moves::kAnywhere), "");
  EXPECT_EQ(brief(write(policy_of("tasks: {t: {states: {a: , b: }}}"), {}, {{"t", quote("b")}})),
            "");
}

TEST_F(Desk, RequiredFieldsAreJudgedOnlyByValidate) {
  EXPECT_EQ(brief(validate(policy_, World().facts(), Time()).errors), "customer_id:required");
  EXPECT_EQ(refusals({{"customer_id", quote("C-000001")}}, {{"customer_id", ""}}), "");
  World world{{"reason", quote("damaged")}, {"return_reasons", R"(["damaged"])"}};
  EXPECT_EQ(errors(world), "photos:required");
  world.apply({{"refund_amount", "5"}});
  EXPECT_EQ(errors(world), "");
}

TEST_F(Desk, References) {
  const Given late{"reason", quote("late")};
  for (const char* other : {R"("late")", R"([1,"late"])", R"({"late":null})"}) {
    EXPECT_EQ(refusals({{"return_reasons", other}}, {late}), "");
    EXPECT_EQ(refusals({{"return_reasons", other}}, {{"reason", quote("x")}}), "reason:references");
  }
  EXPECT_EQ(refusals({}, {late}), "");
  EXPECT_EQ(errors({late}), "reason:references");
  EXPECT_EQ(refusals({late}, {{"return_reasons", "[]"}}), "");
  EXPECT_EQ(errors({late, {"return_reasons", "[]"}}), "reason:references");
}

TEST_F(Desk, StaleIsYellow) {
  const World world{{"return_windows", "{}"}};
  const Time limit = Time() + std::chrono::days(30);
  EXPECT_EQ(brief(validate(policy_, world.facts(), limit).warnings), "");
  EXPECT_EQ(brief(validate(policy_, world.facts(), limit + Duration(1)).warnings),
            "return_windows:max_age");
}

TEST_F(Desk, ARuleRefusesTheStepButNotTheNews) {
  const Given cancelled{"order_status", quote("cancelled")};
  EXPECT_THAT(
      write(policy_, {cancelled, status("awaiting_parcel")}, {status("processing")}).at(0).message,
      HasSubstr(R"(while 'order_status' is "cancelled". A cancelled order is refunded)"));
  EXPECT_EQ(refusals({status("processing")}, {cancelled}), "");
  EXPECT_EQ(errors({status("processing"), cancelled}), "no-return-of-cancelled-order:rule");
  EXPECT_EQ(refusals({status("processing"), cancelled}, {status("processing")}), "");
  EXPECT_EQ(refusals({status("refunded"), {"refund_amount", "5"}}, {{"refund_amount", ""}}),
            "refund-has-checked-amount:rule");
}

TEST_F(Desk, AHoldWaitsForASoundConfirmation) {
  World world{status("processing"), {"refund_amount", "500"}};
  const Given approved{"refund_approved", "true"};
  EXPECT_EQ(brief(validate(policy_, world.facts(), Time()).warnings), "large-refund:hold");
  EXPECT_EQ(refusals(world, {status("refunded")}), "large-refund:hold");
  EXPECT_EQ(refusals(world, {status("rejected")}), "");
  EXPECT_EQ(refusals(world, {status("refunded"), approved}), "");

  world.apply({{"refund_approved", "true", Authority::kModel, Trust::kInferred}});
  EXPECT_THAT(open_holds(policy_, world.facts()).at(0).message, HasSubstr("must be verified"));
  EXPECT_EQ(refusals(world, {status("refunded")}), "large-refund:hold");

  world.apply({approved});
  EXPECT_EQ(brief(open_holds(policy_, world.facts())), "");
  EXPECT_EQ(refusals(world, {status("refunded"), {"refund_approved", ""}}), "");
}

TEST_F(Desk, OneWriteCannotSlipPastAHold) {
  const Given deleted{"account_status", quote("deleted")};
  const Given high{"risk", quote("high")};
  const Given low{"risk", quote("low")};
  EXPECT_EQ(refusals({high}, {low, deleted}), "risky-deletion:hold");
  EXPECT_EQ(refusals({low}, {high, deleted}), "risky-deletion:hold");
  EXPECT_EQ(refusals({high}, {low, deleted}, Moves::kAnyPath), "");
  EXPECT_EQ(refusals({high, deleted}, {deleted}), "");
}

TEST(Findings, NeverShowPersonalData) {
  for (const bool declared : {true, false}) {
    const Policy policy = policy_of(std::string("fields:\n task:\n  c: {pii: &pii ") +
                                    (declared ? "true" : "false") + R"(}
  a: {type: number, max_age: 1s, pii: *pii}
  b: {references: c, pii: *pii}
  d: {values: [x], pii: *pii}
  e: {pattern: x, pii: *pii}
  t: {pii: *pii}
  open: {references: c}
  needed: {required: {when: {fact: c, is: secret3}}}
tasks: {t: {initial: secret1, states: {secret1: , secret2: }}}
rules: [{name: r, when: {fact: b, matches: secret2}, forbid: {fact: c, in: [secret3]}}]
holds:
  - {name: h, when: {fact: c, is: secret3}, until: {fact: z, is: 1}, blocks: {fact: b, is: secret2}}
)");
    std::vector<Given> changes = {{"a", quote("secret1")}, {"b", quote("secret2")},
                                  {"c", quote("secret3")}, {"d", quote("secret4")},
                                  {"e", quote("secret5")}, {"t", quote("secret2")}};
    for (Given& change : changes) change.pii = !declared;
    changes.push_back({"open", "1"});
    World world;
    world.apply(changes);
    const Report report = validate(policy, world.facts(), Time() + std::chrono::hours(1));
    const auto refused = write(policy, {}, changes);
    EXPECT_EQ(brief(refused),
              "a:type b:references d:values e:pattern t:transition open:references r:rule h:hold");
    EXPECT_THAT(brief(report.errors), HasSubstr("needed:required r:rule"));
    EXPECT_EQ(brief(report.warnings), "h:hold a:max_age");
    for (const auto& findings : {refused, report.errors, report.warnings}) {
      for (const Finding& found : findings) {
        EXPECT_THAT(found.value + found.message, Not(HasSubstr("secret")));
      }
    }
  }
}

TEST(Findings, AreBounded) {
  std::string yaml = "fields:\n task:\n";
  for (int i = 0; i < 250; ++i) yaml += "  k" + std::to_string(i) + ": {required: true}\n";
  const auto errors = validate(policy_of(yaml), World().facts(), Time()).errors;
  ASSERT_EQ(errors.size(), kFindingsMax + 1);
  EXPECT_THAT(errors.back().message, HasSubstr("150 more"));
}

TEST_F(Desk, AWriteReadsOnlyWhatConcernsIt) {
  std::vector<std::string> asked;
  const Facts spy = [&](const std::string& key) {
    asked.push_back(key);
    return std::optional<LiveFact>();
  };
  check_write(policy_, spy, spy, std::vector<std::string>{"mood", "undeclared"}, Moves::kOneStep);
  EXPECT_THAT(asked, ::testing::ElementsAre("mood"));
}

}  // namespace
}  // namespace ctxvc::policy
