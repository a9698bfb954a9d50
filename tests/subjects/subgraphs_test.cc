// A LangGraph subgraph starts with a copy of its thread's state, so it is about the same people.

#include <gmock/gmock.h>

#include "tests/subjects/people.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Subgraphs : public People {
 protected:
  Subgraphs() {
    checkpoint("lg/t", "Ada's secret.", {{kAda}});
    checkpoint("lg/t/inner", "Ada's secret, copied.");
  }

  // A name of three segments is a subgraph's, unless the last is "own".
  void checkpoint(std::string_view context, std::string_view text, Subjects subjects = {}) {
    const bool has_parent = std::ranges::count(context, '/') == 2 && !context.ends_with("/own");
    const std::string_view metadata = has_parent ? R"({"lg":{"cv":{},"md":{"parents":{"":"1"}}}})"
                                                 : R"({"lg":{"cv":{},"md":{"parents":{}}}})";
    committed(database().commit(
        {context, {.metadata = metadata, .subjects = std::move(subjects)}, {user_message(text)}}));
  }
};

TEST_F(Subgraphs, GoAndComeBackWithTheirThreadAndNoOtherContextDoes) {
  tell(database(), "lg/t/plain", "No subgraph.");
  checkpoint("lg/t/own", "A thread of a saver whose prefix is lg/t.");
  checkpoint("lg/t2/inner", "Another thread's.");
  checkpoint("threads/1/graph", "Under a context that is no thread.");
  EXPECT_THAT(exported(kAda), HasSubstr("copied"));
  forget_ada(24h);
  EXPECT_THAT(context_names("lg"), ElementsAre("lg/t/own", "lg/t/plain", "lg/t2/inner"));
  EXPECT_THAT(context_names("threads"), ElementsAre("threads/1/graph"));
  database().restore_case("", {kAda});
  EXPECT_THAT(contents("", "lg/t/inner"), ElementsAre("Ada's secret, copied."));
  forget_ada();
  EXPECT_FALSE(any_row_holds("secret"));
}

TEST_F(Subgraphs, FollowAThreadThatComesBackUnderAnotherName) {
  for (int i = 0; i < 20; ++i) checkpoint(fmt::format("lg/t/{}", i), "Ada's secret, again.");
  forget_ada(24h);
  checkpoint("lg/t", "Bob's new thread.", {{kBob}});
  database().restore_case("", {kAda});
  EXPECT_EQ(context_names("lg/t/restored-1").size(), 22);
  EXPECT_THAT(exported(kAda), HasSubstr("copied"));
  EXPECT_THAT(exported(kBob), HasSubstr("new thread"));
  EXPECT_THAT(exported(kBob), Not(HasSubstr("secret")));
  forget_ada();
  EXPECT_THAT(context_names("lg"), ElementsAre("lg/t"));
}

TEST_F(Subgraphs, ShareTheirPeopleWithTheThreadSoThatNeitherLosesAnything) {
  checkpoint("lg/t/bobs", "Bob's answer.", {{kBob}});
  checkpoint("lg/t", "Bob's answer, passed up.", {{kAda}});
  EXPECT_THAT(exported(kAda), Not(HasSubstr("Bob's answer")));
  const Strings before = context_names("lg");
  database().open_case({.subject = {kBob}, .grace = {}});
  EXPECT_EQ(context_names("lg"), before);
  EXPECT_THAT(exported(kAda), Not(HasSubstr("Bob's answer")));

  checkpoint("lg/u", "Ada's question.", {{kAda}});
  checkpoint("lg/u/bobs", "Bob's answer.", {{kBob}});
  forget_ada();
  EXPECT_THAT(context_names("lg"), ElementsAre("lg/u", "lg/u/bobs"));
}

TEST_F(Subgraphs, OfASharedThreadAreCountedAndStayUntilItsLastPersonGoes) {
  checkpoint("lg/t", "Bob's turn.", {{kBob}});
  checkpoint("lg/t/bobs", "Ada's secret, in Bob's run.", {{kBob}});
  EXPECT_THAT(exported(kBob), Not(HasSubstr("secret")));
  // The other context that stays is "group".
  EXPECT_EQ(member(forget_ada().certificate, "/left/contexts"), "4");
  EXPECT_THAT(context_names("lg"), ElementsAre("lg/t", "lg/t/bobs", "lg/t/inner"));
  EXPECT_THAT(exported(kBob), Not(HasSubstr("secret")));
  database().open_case({.subject = {kBob}, .grace = {}});
  EXPECT_THAT(context_names("lg"), IsEmpty());
}

TEST_F(Subgraphs, GoWhenAllOfTheirThreadsPeopleDoInOneGracePeriod) {
  checkpoint("lg/t", "Bob's turn.", {{kBob}});
  // Their ids are random, so some are erased before the thread and some after it.
  for (int i = 0; i < 20; ++i) checkpoint(fmt::format("lg/t/{}", i), "A copy.");
  forget_ada(24h);
  database().open_case({.subject = {kBob}});
  clock_.advance(25h);
  run_jobs();
  EXPECT_THAT(context_names("lg"), IsEmpty());
}

}  // namespace
}  // namespace ctxvc::testing
