#include <thread>

#include "base/http_client/curl_client.h"
#include "engine/database/database.h"
#include "engine/modules/health/module.h"
#include "engine/repository/erasure/forget.h"
#include "tests/engine/rules_fixture.h"
#include "tests/support/stand_in.h"

namespace ctxvc::testing {
namespace {

using namespace health;

class Alerting : public RulesTest {
 protected:
  void add_facts(std::string_view stem, int count, std::string_view source) {
    for (int i = 0; i < count; ++i)
      set({.key = std::string(stem) + std::to_string(i), .value = "1", .source = source});
  }
  // What has begun by the next look, as "KIND CONTEXT".
  Strings look(Duration later = 1min) {
    clock_.advance(later);
    monitor_->step();
    Strings begun;
    for (const Alert& alert : database().module<HealthModule>().metrics().alerts.take_untold())
      begun.push_back(std::string(name_of(alert.notice.kind)) + " " + alert.context);
    return begun;
  }

  Metrics& metrics() { return database().module<HealthModule>().metrics(); }

  std::optional<ThresholdMonitor> monitor_{std::in_place, engine(), metrics()};
};

TEST_F(Alerting, AFigureAlertsOnceWhenItGoesPastAndOnlyOnEnoughFacts) {
  add_facts("guess", 19, "web:w");
  EXPECT_THAT(look(), IsEmpty());
  add_facts("more", 1, "web:w");
  EXPECT_THAT(look(), ElementsAre("unhealthy ", "unhealthy chat"));
  say("Still the same");
  EXPECT_THAT(look(1h), IsEmpty());

  add_facts("known", 80, "api:a");  // Exactly at the threshold.
  EXPECT_THAT(look(), IsEmpty());
  add_facts("hover", 1, "web:w");
  EXPECT_THAT(look(), IsEmpty());
  add_facts("back", 4, "api:a");
  EXPECT_THAT(look(), IsEmpty());
  add_facts("anew", 1, "web:w");
  EXPECT_THAT(look(20min), ElementsAre("unhealthy ", "unhealthy chat"));
  EXPECT_THAT(alerts(), ElementsAre("unhealthy", "unhealthy"));
  EXPECT_THAT(damage(), IsEmpty());
  EXPECT_THAT(database().module<HealthModule>().health({.prefix = "other"}).alerts, IsEmpty());
  EXPECT_EQ(database().module<HealthModule>().health({.prefix = kContext}).alerts.size(), 2);
}

TEST_F(Alerting, AnAlertAboutAPrefixReachesTheWatchOfItsName) {
  Strings woken;
  restart({.module_settings = TypeMap().put(Settings{.prefixes = {"shop"}}),
           .wake = [&](std::string_view name) { woken.emplace_back(name); }});
  monitor_.emplace(engine(), metrics());
  for (int i = 0; i < 20; ++i) {
    write({.context = "shop/" + std::to_string(i),
           .set = {{.key = "guess", .value = "1", .source = "web:w"}}});
  }
  const std::string before = database().events_since({"shop"}).cursor;
  const std::string member = database().events_since({"shop/1"}).cursor;
  woken.clear();
  monitor_->step();

  EXPECT_THAT(woken, ElementsAre("shop"));
  const Events told = database().events_since({.context = "shop", .cursor = before});
  ASSERT_EQ(told.events.size(), 1);
  EXPECT_THAT(told.events[0].notice.value().explanation, HasSubstr("in the prefix shop"));
  EXPECT_THAT(database().events_since({.context = "shop", .cursor = told.cursor}).events,
              IsEmpty());
  // A token for one context must not learn the figures of its neighbours.
  EXPECT_THAT(database().events_since({.context = "shop/1", .cursor = member}).events, IsEmpty());
}

TEST_F(Alerting, ARateThatRecoveredWhileItsContextWasIdleAlertsAgain) {
  use_policy("fields: {session: {absent: {required: true}}}");
  const auto fail_often = [&] {
    for (int i = 0; i < 20; ++i) database().validate(kContext, "");
  };
  fail_often();
  EXPECT_THAT(look(), ElementsAre("unhealthy ", "unhealthy chat"));
  EXPECT_THAT(look(30min), IsEmpty());
  fail_often();
  EXPECT_THAT(look(), IsEmpty());
  EXPECT_THAT(look(2h), IsEmpty());
  fail_often();
  EXPECT_THAT(look(), ElementsAre("unhealthy ", "unhealthy chat"));
}

TEST_F(Alerting, UseOfForgottenDataAndAnOverdueErasure) {
  set({.key = "phone", .value = R"("555-0100-77")"});
  database().forget({.context = kContext, .key = "phone"});
  say("Ring 555-0100-77");
  say("Yes, 555-0100-77");
  EXPECT_THAT(look(), ElementsAre("wrote_forgotten chat"));
  EXPECT_THAT(look(25h), ElementsAre("erasure_overdue chat"));
  EXPECT_THAT(look(), IsEmpty());
  EXPECT_EQ(alerts().back(), "erasure_overdue");
  sweep_all();
  EXPECT_THAT(look(), IsEmpty());
  EXPECT_THAT(damage(), IsEmpty());
}

class Webhook : public RulesTest {
 protected:
  void raise(size_t count = 1) {
    for (size_t i = 0; i < count; ++i) {
      database().module<HealthModule>().metrics().alerts.raise(
          {.time = clock_.now(),
           .notice = {.kind = Notice::Kind::kBreaker, .key = "a-key"},
           .context = "a-name"});
    }
  }
  // Returns how many requests there have been in all.
  size_t tell(Duration later = {}) {
    clock_.advance(later);
    for (sender_.step(); sender_.is_sending(); sender_.step()) std::this_thread::sleep_for(1ms);
    return receiver_.requests().size();
  }
  uint64_t undelivered() {
    return database().module<HealthModule>().metrics().alerts.totals().undelivered;
  }

  std::atomic<int> status_ = 200;
  StandIn receiver_{[this](const auto&) {
    return StandIn::Reply{.status = status_,
                          .headers = status_ == 429 ? "Retry-After: 90\r\n" : ""};
  }};
  std::unique_ptr<http_client::Client> client_ = http_client::make_curl_client();
  std::string log_;
  AlertSender sender_{clock_, database().module<HealthModule>().metrics().alerts, *client_,
                      WebhookSettings{receiver_.url("/"), {{"X-Key", "hush"}}},
                      [this](const std::string& line) { log_ += line + "\n"; }};
};

TEST_F(Webhook, BacksOffHeedsRetryAfterAndRepeatsTheId) {
  status_ = 503;
  raise();
  EXPECT_EQ(tell(), 1);
  EXPECT_EQ(tell(1s), 2);
  EXPECT_EQ(tell(1s), 2);
  status_ = 429;
  EXPECT_EQ(tell(1s), 3);
  status_ = 200;
  EXPECT_EQ(tell(89s), 3);
  EXPECT_EQ(tell(1s), 4);
  EXPECT_EQ(tell(1h), 4);

  const auto requests = receiver_.requests();
  EXPECT_EQ(requests[0].body, requests[3].body);
  EXPECT_THAT(requests[0].head, HasSubstr("X-Key: hush"));
  const json::View alert = json::View(requests[0].body)["alerts"].elements().at(0);
  EXPECT_EQ(alert["context"].text(), "a-name");
  EXPECT_THAT(log_, HasSubstr("alert breaker (" + alert["id"].text() + ")"));
  EXPECT_THAT(log_ + requests[0].body, Not(HasSubstr("a-key")));
  EXPECT_THAT(log_, Not(HasSubstr("a-name")));
}

TEST_F(Webhook, CountsWhatItGivesUpOn) {
  status_ = 400;
  raise();
  EXPECT_EQ(tell(), 1);
  EXPECT_EQ(undelivered(), 1);
  status_ = 500;
  raise(AlertSender::kQueueMax + 3);
  EXPECT_EQ(tell(), 2);
  EXPECT_EQ(undelivered(), 4);
  EXPECT_EQ(tell(25h), 2);
  EXPECT_EQ(undelivered(), 4 + AlertSender::kQueueMax);
}

}  // namespace
}  // namespace ctxvc::testing
