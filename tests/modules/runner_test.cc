#include "engine/repository/erasure/forget.h"
#include "tests/modules/jobs_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Sets `answer` from a server, whenever there is none.
class Asking final : public jobs::Job {
 public:
  explicit Asking(http_client::Request request) : request_(std::move(request)) {}

  std::string_view name() const override { return "asking"; }
  jobs::Plan plan(const Reading& head, const policy::Policy&) override {
    if (head.live_fact("answer")) return kNever;
    return jobs::Step{{request_}, [](RuledDraft& draft, auto replies) -> jobs::Done {
                        const http_client::Reply& reply = replies[0];
                        if (!reply.succeeded()) return {{}, reply.problem(), reply.retry_after};
                        draft.offer({.key = "answer", .value = reply.body});
                        return {"Ask"};
                      }};
  }

 private:
  http_client::Request request_;
};

class RunnerTest : public UpkeepTest {
 protected:
  void start(http_client::Request request) {
    use_jobs(std::make_unique<Asking>(std::move(request)));
    say("hello");
    Transaction transaction = repository().open(kContext);
    transaction->run_jobs_by(transaction.now());
    transaction.save();
  }
};

TEST_F(RunnerTest, ATurnGoesOnWhileARequestIsUnderWay) {
  StandIn server([](auto&) { return StandIn::Reply{.body = "7", .is_held = true}; });
  start({.url = server.url("/q"), .json = "{}"});
  start_upkeep();
  server.wait_for_requests(1);
  const Committed turn = say("meanwhile");
  server.release();
  run_upkeep();

  EXPECT_EQ(facts().at("answer"), "7");
  EXPECT_EQ(history()[0].author, "asking");
  EXPECT_EQ(history()[0].turn, turn.turn);
  say("next", {.expect = turn.commit.hex()});
  ASSERT_EQ(server.requests().size(), 1);
  EXPECT_EQ(server.requests()[0].body, "{}");
}

TEST_F(RunnerTest, AReplyToWhatHasBeenForgottenSinceIsThrownAway) {
  int asked = 0;
  StandIn server(
      [&](auto&) { return StandIn::Reply{.body = std::to_string(++asked), .is_held = true}; });
  start({.url = server.url()});
  start_upkeep();
  server.wait_for_requests(1);
  database().forget({.context = kContext, .text = "hello"});
  server.release();
  run_upkeep();
  EXPECT_EQ(facts().at("answer"), "2");
}

TEST_F(RunnerTest, FailuresBackOffAndRetryAfterIsKept) {
  std::vector<StandIn::Reply> replies = {
      {"7"}, {"not json"}, {std::string(100, '1')}, {"", 429, "Retry-After: 120\r\n"}};
  StandIn server([&](auto&) {
    StandIn::Reply reply = replies.back();
    replies.pop_back();
    return reply;
  });
  start({.url = server.url(), .reply_bytes_max = 99});
  std::vector<size_t> asked;
  for (const Duration elapsed : {1s, 119s, 1s, 1s, 1s, 3s, 1s}) {
    run_upkeep(elapsed);
    asked.push_back(server.requests().size());
  }
  EXPECT_THAT(asked, ElementsAre(1, 1, 2, 2, 3, 3, 4));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("status 429"), HasSubstr("over 99 bytes")));
  EXPECT_EQ(facts().at("answer"), "7");
}

TEST_F(RunnerTest, ARequestThatTakesTooLongFails) {
  StandIn server([](auto&) { return StandIn::Reply{.is_held = true}; });
  start({.url = server.url(), .timeout = 20ms});
  run_upkeep();
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("took over 20ms")));
}

TEST_F(RunnerTest, WorkThatACrashInterruptedIsClaimedAgain) {
  StandIn server([](auto&) { return StandIn::Reply{"7"}; });
  start({.url = server.url()});
  start_upkeep();
  restart();
  use_jobs(std::make_unique<Asking>(http_client::Request{server.url()}));
  run_upkeep(kJobsLease);
  EXPECT_EQ(facts().at("answer"), "7");
}

}  // namespace
}  // namespace ctxvc::testing
