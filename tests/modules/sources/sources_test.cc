#include <future>

#include "engine/database/database.h"
#include "engine/modules/sources/refresh.h"
#include "engine/modules/sources/schedule.h"
#include "engine/repository/erasure/forget.h"
#include "tests/modules/jobs_fixture.h"
#include "tests/support/all_sections.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace sources;
using namespace std::chrono_literals;
using sources::UrlTemplate;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view kShipped = R"({"status":"shipped","parcels":[{"a/b":1.50}]})";

std::string expand(std::string_view url, const std::string& value) {
  return UrlTemplate(url).expand([&](const std::string&) { return value; });
}

TEST(SourceAddress, AValueStaysInItsPlace) {
  EXPECT_EQ(expand("http://h/o/{a}/x?q={a}", "a/b?c#d&e=@ %é\r\n"),
            "http://h/o/a%2Fb%3Fc%23d%26e%3D%40%20%25%C3%A9%0D%0A/x"
            "?q=a%2Fb%3Fc%23d%26e%3D%40%20%25%C3%A9%0D%0A");
  EXPECT_EQ(expand("http://h/{a}", "v1..2"), "http://h/v1..2");
  for (const char* value : {"", ".", "..", "/", "a/../b", "..\\b", "..;"}) {
    EXPECT_FAILS(expand("http://h/o/{a}", value), kInvalid, "can't go into a path");
  }
  EXPECT_EQ(expand("http://h?q={a}", ".."), "http://h?q=..");
  EXPECT_FAILS(expand("http://h?q={a}", std::string(1025, 'a')), kInvalid, "1024 bytes");
  for (const char* url : {"http://{a}/", "http://h{a}", "http://h:{a}/", "http:///{a}"}) {
    EXPECT_FAILS(UrlTemplate(url), kInvalid, "the host must be written out");
  }
  for (const char* url : {"http://h/{a", "http://h/a}", "http://h/{}", "http://h/{{a}}"}) {
    EXPECT_FAILS(UrlTemplate(url), kInvalid, "braces");
  }
  EXPECT_FAILS(UrlTemplate("h/{a}"), kInvalid, "the whole address");
}

TEST(SourcePolicy, RefusesContradictions) {
  const auto parse = [](const std::string& section) {
    all_sections().parse("sources: " + section, "p");
  };
  EXPECT_FAILS(parse("{s: {fill: {a: /a}, url: x}}"), kInvalid, "url");
  EXPECT_FAILS(parse("{s: {fill: {a: a.b}}}"), kInvalid, "JSON Pointer");
  EXPECT_FAILS(parse("{s: {fill: {a: /a}}, t: {fill: {a: /a}}}"), kInvalid, "fills 'a' too");
  EXPECT_FAILS(parse("{s: {with: {p: a}, fill: {a: /a}}}"), kInvalid, "is itself fetched");
  EXPECT_FAILS(parse("{s: {fill: {a: /a}, every: 5m}}"), kInvalid, "would lapse");
}

class Sources : public UpkeepTest {
 protected:
  Sources() {
    endpoints_.emplace(
        "orders", sources::Endpoint{UrlTemplate(server_.url("/orders/{order}")), {}, "", 1min});
    use_jobs(sources::make_schedule(endpoints_));
    use_policy();
    order("A-10000001");
  }

  void use_policy(const std::string& more = "", const std::string& other_source = "") {
    const std::string yaml =
        "fields: {task: {status: {values: [shipped, lost]}, kg: {type: number}}}\n"
        "detect: {card: refuse}\n"
        "sources:\n  orders: {with: {order: order_id}, ttl: 10m, " +
        more + "fill: {status: /status, kg: /parcels/0/a~1b}}\n  " + other_source;
    committed(database().set_policy(kContext, yaml, "", {}));
  }
  void order(const std::string& id) { set({.key = "order_id", .value = '"' + id + '"'}); }
  void serve(StandIn::Reply reply) {
    const std::lock_guard lock(mutex_);
    reply_ = std::move(reply);
  }

  // `meanwhile` runs between the replies and their commit.
  Refreshed refresh(
      const std::function<void()>& meanwhile = [] {}, const RefreshRequest& request = {kContext}) {
    const RefreshPlan plan = plan_refresh(engine(), request, endpoints_);
    const auto replies = std::make_shared<std::promise<std::vector<http_client::Reply>>>();
    client_->send(requests_of(plan.fetches),
                  [replies](auto all) { replies->set_value(std::move(all)); });
    const std::vector<http_client::Reply> all = replies->get_future().get();
    meanwhile();
    return std::get<Refreshed>(finish_refresh(engine(), request, plan, all));
  }
  static Strings statuses(const Refreshed& refreshed) {
    Strings all;
    for (const auto& field : refreshed.fields) {
      all.emplace_back(std::array{"fresh", "fallback", "unavailable"}.at(raw(field.status)));
    }
    return all;
  }
  std::string prompt() {
    return std::get<render::Prompt>(database().render(kContext, "", {})).text;
  }
  void run_minutes(int count) {
    while (count-- > 0) run_upkeep(1min);
  }

  std::mutex mutex_;
  StandIn::Reply reply_{std::string(kShipped)};
  StandIn server_{[this](const StandIn::Request&) {
    const std::lock_guard lock(mutex_);
    return reply_;
  }};
  sources::Endpoints endpoints_;
};

TEST_F(Sources, FillsFieldsWithTheirSourceTtlAndInputs) {
  serve({"\xEF\xBB\xBF" + std::string(kShipped) + "\r\n"});
  EXPECT_THAT(statuses(refresh()), ElementsAre("fresh", "fresh"));
  EXPECT_EQ(server_.requests().at(0).target, "/orders/A-10000001");
  const FactView kg = database().get(kContext, "kg", "");
  EXPECT_EQ(kg.value->bytes, "1.50");
  EXPECT_EQ(kg.source, "api:sources/orders");
  EXPECT_EQ(kg.fact->valid_until, clock_.now() + 10min);

  database().forget({.context = kContext, .key = "order_id", .grace = {}});
  EXPECT_THAT(facts(), IsEmpty());
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Sources, TheLastGoodValueServesWhileItIsValid) {
  const std::vector<std::pair<StandIn::Reply, std::string>> failures = {
      {{"{}", 503}, "status 503"},
      {{"", 302, "Location: " + server_.url("/elsewhere") + "\r\n"}, "status 302"},
      {{R"({"status":)"}, "not JSON"},
      {{""}, "not JSON"},
      {{"[]"}, "nothing at"},
      {{std::string(2 << 20, ' ')}, "is over"}};
  for (const auto& [reply, problem] : failures) {
    serve({std::string(kShipped)});
    refresh();
    EXPECT_THAT(prompt(), HasSubstr(R"(<fact key="status">shipped)"));
    clock_.advance(9min);
    serve(reply);
    EXPECT_THAT(refresh().fields.at(0).problem, HasSubstr(problem));
    EXPECT_THAT(prompt(), HasSubstr(R"(<fact key="status" status="fallback">shipped)"));
    EXPECT_TRUE(refresh().committed.unchanged);
  }
  clock_.advance(1min);
  EXPECT_THAT(statuses(refresh()), ElementsAre("unavailable", "unavailable"));
  EXPECT_THAT(prompt(), HasSubstr(R"(key="status" status="unavailable")"));
  EXPECT_THAT(prompt(), Not(HasSubstr("shipped")));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Sources, ASlowSourceSpoilsNoOther) {
  StandIn slow([](const auto&) { return StandIn::Reply{.body = "1", .is_held = true}; });
  endpoints_.emplace("depot", sources::Endpoint{UrlTemplate(slow.url("/"))});
  use_policy("", "depot: {fill: {stock: ''}}");
  const Refreshed refreshed = refresh();
  EXPECT_THAT(statuses(refreshed), ElementsAre("fresh", "fresh", "unavailable"));
  EXPECT_EQ(refreshed.fields.at(2).problem, "it took over 500ms");
  slow.release();
  EXPECT_THAT(statuses(refresh([] {}, {kContext, {"depot"}})), ElementsAre("fresh"));
  EXPECT_FAILS(refresh([] {}, {kContext, {"depo"}}), kInvalid, "did you mean 'depot'");
}

TEST_F(Sources, ABadFieldSpoilsNoOther) {
  for (const char* status : {"eaten", "card 4111 1111 1111 1111"}) {
    serve({fmt::format(R"({{"status":"{}","parcels":[{{"a/b":2}}]}})", status)});
    EXPECT_THAT(statuses(refresh()), ElementsAre("unavailable", "fresh"));
  }
  set({.key = "status", .value = R"("lost")", .source = "user:chat"});
  serve({std::string(kShipped)});
  EXPECT_EQ(refresh().fields.at(0).problem, "a value from elsewhere stands");
  EXPECT_EQ(facts()["status"], R"("lost")");
  EXPECT_EQ(facts()["kg"], "1.50");
}

TEST_F(Sources, NothingOutlivesItsInputs) {
  refresh();
  EXPECT_THAT(statuses(refresh([&] { order("A-10000001"); })), ElementsAre("fresh", "fresh"));
  const Refreshed lost_race = refresh([&] { order("B-2"); });
  EXPECT_THAT(lost_race.fields.at(0).problem, HasSubstr("inputs changed"));
  EXPECT_EQ(facts(), (Rows{{"order_id", R"("B-2")"}}));
  serve({"", 500});
  EXPECT_THAT(statuses(refresh()), ElementsAre("unavailable", "unavailable"));
}

TEST_F(Sources, AValueExpiresWithItsInput) {
  for (const bool is_set_again : {false, true}) {
    order("A-10000001");
    if (is_set_again) refresh();
    set({.key = "order_id", .value = R"("A-10000001")", .ttl = 1min});
    if (!is_set_again) refresh();
    clock_.advance(59s);
    EXPECT_EQ(facts()["status"], R"("shipped")");
    clock_.advance(1s);
    EXPECT_THAT(facts(), IsEmpty());
  }
}

TEST_F(Sources, AValueEndsWhenItsInputFades) {
  set({.key = "order_id", .value = R"("A-10000001")", .kind = "summary"});
  refresh();
  for (int turn = 0; turn < 30 && facts().contains("order_id"); ++turn) {
    EXPECT_TRUE(facts().contains("status"));
    write({.context = kContext, .append = {user_message("Well?")}});
  }
  EXPECT_THAT(facts(), IsEmpty());
}

TEST_F(Sources, AValueEndsWhenAParentOverridesItsInput) {
  write({.context = "profile", .set = {{"language", R"("de")"}}});
  committed(database().inherit({kContext, "profile"}));
  refresh();
  EXPECT_THAT(prompt(), HasSubstr("shipped"));
  write({.context = "profile",
         .set = {{.key = "order_id", .value = R"("B-2")", .source = "user:form"}}});
  EXPECT_EQ(facts(), (Rows{{"language", R"("de")"}, {"order_id", R"("B-2")"}}));
  EXPECT_THAT(prompt(), Not(HasSubstr("shipped")));
}

TEST_F(Sources, AnOvertakenReplyChangesNothing) {
  const auto overtake = [&] {
    clock_.advance(1s);
    serve({R"({"status":"lost","parcels":[{"a/b":2}]})"});
    refresh();
  };
  for (const int status : {200, 500}) {
    serve({std::string(kShipped), status});
    EXPECT_TRUE(refresh(overtake).committed.unchanged);
    EXPECT_THAT(prompt(), HasSubstr(R"(<fact key="status">lost)"));
  }
}

TEST_F(Sources, AReplyFromBeforeAnErasureIsDropped) {
  refresh();
  EXPECT_FAILS(refresh([&] { database().forget({.context = kContext, .key = "status"}); }),
               kUnavailable, "refresh again");
  EXPECT_FALSE(facts().contains("status"));
}

TEST_F(Sources, ARetryCommitsNothing) {
  const RefreshRequest request{.context = kContext, .options = {.request_id = "r"}};
  const CommitId first = refresh([] {}, request).committed.commit;
  const Refreshed again = refresh([] {}, request);
  EXPECT_EQ(read().commit, first);
  EXPECT_THAT(statuses(again), ElementsAre("fresh", "fresh"));
}

TEST_F(Sources, SomeRequestsAreNeverSent) {
  const auto problem = [&] { return refresh().fields.at(0).problem; };
  order("..");
  EXPECT_THAT(problem(), HasSubstr("can't go into a path"));
  set({.key = "order_id", .value = "[1]"});
  EXPECT_THAT(problem(), HasSubstr("takes a string"));
  write({.remove = {"order_id"}});
  write({.context = "profile", .set = {{.key = "order_id", .value = "7"}}});
  committed(database().inherit({kContext, "profile"}));
  EXPECT_THAT(problem(), HasSubstr("set it here"));
  order("B-2");
  endpoints_.at("orders").prefix = "cha";
  EXPECT_THAT(problem(), HasSubstr("no such source for this context"));
  EXPECT_THAT(server_.requests(), IsEmpty());
}

TEST_F(Sources, TheScheduleCommitsOnlyNewsAndPausesWhenIdle) {
  use_policy("every: 1m, ");
  run_upkeep();
  EXPECT_EQ(history().at(0).author, "sources");
  const size_t commits = history().size();
  run_minutes(3);
  EXPECT_EQ(server_.requests().size(), 4);
  EXPECT_EQ(history().size(), commits);

  run_minutes(11);
  EXPECT_EQ(facts()["status"], R"("shipped")");
  run_minutes(60);
  EXPECT_EQ(server_.requests().size(), 15);
  EXPECT_EQ(history().size(), commits + 2);  // One renewal, and the expiry.

  say("Still there?");
  run_upkeep();
  EXPECT_EQ(facts()["status"], R"("shipped")");
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(Sources, TheScheduleBacksOffButNotFromNewInputs) {
  use_policy("every: 1m, ");
  serve({"", 500});
  run_upkeep();
  run_minutes(8);
  EXPECT_EQ(server_.requests().size(), 4);  // After 0, 1, 3 and 7 minutes.
  EXPECT_THAT(warnings_.at(0), HasSubstr("orders: it answered with status 500"));

  serve({"", 429, "Retry-After: 600\r\n"});
  order("B-2");
  run_upkeep();
  run_minutes(9);
  EXPECT_EQ(server_.requests().size(), 5);
  run_minutes(1);
  EXPECT_EQ(server_.requests().size(), 6);
}

TEST_F(Sources, TheScheduleDoesNotBringBackWhatWasForgotten) {
  use_policy("every: 1m, ");
  run_upkeep();
  database().forget({.context = kContext, .key = "status", .grace = {}});
  run_minutes(12);
  EXPECT_FALSE(facts().contains("status"));
  EXPECT_TRUE(facts().contains("kg"));
}

TEST_F(Sources, AFieldThatWasCutWaitsForARefreshEvenOnceItHasExpired) {
  serve({R"({"status":"left with Ada Byron"})"});
  committed(database().set_policy(
      kContext,
      "sources: {orders: {with: {order: order_id}, ttl: 10m, every: 1m, fill: {status: /status}}}",
      "", {}));
  run_upkeep();
  ASSERT_TRUE(any_row_holds("Byron"));
  database().forget({.context = kContext, .text = "Ada Byron", .grace = {}});
  for (int i = 0; i < 4; ++i) {
    say("Any news?");
    run_minutes(5);
  }
  EXPECT_FALSE(any_row_holds("Byron"));
  refresh();
  EXPECT_EQ(facts().at("status"), R"("left with Ada Byron")");
}

}  // namespace
}  // namespace ctxvc::testing
