#include "tests/e2e/harness.h"
#include "tests/support/modules.h"

namespace ctxvc::testing {
namespace {

using Examples = Sandbox;

TEST_F(Examples, TheDemoRunsToItsEnd) {
  const Result tour = shell("'" CTXVC_SOURCE_DIR "/examples/demo.sh'");
  ASSERT_THAT(tour, exits(0));
  EXPECT_THAT(tour.out, HasSubstr("$ ctxvc get ticket/81 courier\nnext-day\n"));
}

TEST_F(Examples, TheReturnsDeskShowsEachPartAtWork) {
  for (const char* name : {"anchors", "learning", "rollouts", "sources", "summaries"}) {
    if (!has_module(name)) GTEST_SKIP() << "the tour needs the module " << name;
  }
  const Result tour = shell("'" CTXVC_SOURCE_DIR "/examples/returns-desk/run.sh'");
  ASSERT_THAT(tour, exits(0));
  size_t place = 0;
  for (const char* expected : {
           R"({"type":"order","value":"GB20417735"})",
           R"("value":"89.50 GBP")",
           R"(<fact key="colours" for="navy">c-17<)",
           "order_status  orders  fresh",
           R"(<fact key="order_status" status="fallback">delivered<)",
           R"(<fact key="return_days">30<)",
           R"(<fact key="return_days">60<)",
           R"(<fact key="sms_opt_out" trust="inferred">true<)",
           "user: navy, GB20417735, yesterday, £89.50\n</omitted>",
           "Extract of the first 16 messages",
           "</summary>\n<user>Is the postage refunded too?",
           "0 of 7 (0.0%)      5 of 5 (100.0%)",
           R"(<fact key="return_days">45<)",
       }) {
    place = tour.out.find(expected, place);
    ASSERT_NE(place, std::string::npos) << expected << " is missing or early in:\n" << tour.out;
  }
}

}  // namespace
}  // namespace ctxvc::testing
