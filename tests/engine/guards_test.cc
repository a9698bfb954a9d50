// Writes that would be lost, or would get past a guard, if they were taken as they come.

#include <future>

#include "base/json.h"
#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/listing/contexts.h"
#include "tests/engine/rules_fixture.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {
namespace {

using RequestIds = RulesTest;

TEST_F(RequestIds, ARetryOutlastsTheErasureOfOtherWrites) {
  say("My locker is 4471");
  say("Hello", {.request_id = "r"});
  database().forget({.context = kContext, .text = "4471", .grace = {}});
  EXPECT_TRUE(say("Hello", {.request_id = "r"}).replayed);
  EXPECT_FAILS(say("Goodbye", {.request_id = "r"}), kInvalid, "used");
  EXPECT_EQ(contents().size(), 2);
}

TEST_F(RequestIds, AreRefusedOnceTheirOwnWriteIsErased) {
  for (const bool drops : {false, true}) {
    const std::string id = drops ? "dropped" : "forgotten";
    say("My locker is 4471", {.request_id = id});
    if (drops) {
      database().drop(kContext);
    } else {
      database().forget({.context = kContext, .text = "4471", .grace = {}});
    }
    for (const char* text : {"My locker is 4471", "Something else"}) {
      EXPECT_FAILS(say(text, {.request_id = id}), kInvalid, "used");
    }
    EXPECT_FALSE(any_row_holds("4471"));
  }
}

using Roles = RulesTest;

TEST_F(Roles, AreUnderstoodOrRefusedIfNearlyKnown) {
  const auto append = [&](std::string_view role) {
    return write({.append = {fmt::format(R"({{"role":{},"content":"x"}})", json::quote(role))}})
        .turn;
  };
  uint64_t turn = 0;
  for (const char* role : {"User", " user", "USER\r\n", "\uFEFFuser", "ｕｓｅｒ", "user\u00A0"}) {
    EXPECT_EQ(append(role), ++turn) << role;
  }
  for (const char* role :
       {"usr", "uesr", "users", "user:", "assistent", "asistant", "sytem", "tools"}) {
    EXPECT_FAILS(append(role), kInvalid, "did you mean");
  }
  for (const char* role : {"critic", "user2", "usher", "woman", "model", "ipython", "agent"}) {
    EXPECT_EQ(append(role), turn) << role;
  }
}

using Sandboxes = RulesTest;

TEST_F(Sandboxes, ASandboxedWriteReachesNoBranchThatIsInheritedFrom) {
  set({.key = "limit", .value = "10"});
  for (const char* name : {"release", "next", "scratch"}) branch(name);
  committed(database().inherit(
      {.context = "heir", .from = kContext, .rev = "release", .canary = "next", .percent = 5}));
  for (const char* name : {"release", "next"}) {
    EXPECT_FAILS(set({.key = "limit", .value = "99"}, {.branch = name, .sandboxed = true}), kDenied,
                 "inherit");
    EXPECT_FAILS(database().refs({.kind = RefKind::kBranch,
                                  .context = kContext,
                                  .name = name,
                                  .remove = true,
                                  .sandboxed = true}),
                 kDenied, "inherit");
  }
  delete_branch("release");
  EXPECT_FAILS(
      database().refs(
          {.kind = RefKind::kBranch, .context = kContext, .name = "release", .sandboxed = true}),
      kDenied, "inherit");
  set({.key = "limit", .value = "99"}, {.branch = "scratch", .sandboxed = true});
}

TEST_F(Sandboxes, AMergeMeetsOurCriticalFieldsWhateverPolicyItsBranchHasHad) {
  constexpr std::string_view kGuarded = "fields: {task: {refund: {critical: true}}}";
  for (const bool puts_it_back : {false, true}) {
    const std::string name = puts_it_back ? "sly" : "open";
    use_policy(kGuarded);
    offer("refund", "10", "user:chat");
    branch(name);
    use_policy("{}", {.branch = name});
    committed(offer("refund", "9000", "model:planner", {.branch = name, .force = true}));
    if (puts_it_back) use_policy(kGuarded, {.branch = name});
    try_merge(name);
    EXPECT_EQ(facts().at("refund"), "10") << name;
  }
}

// Lets something else happen just before a write reaches the store.
class InterruptedStore final : public ForwardingStore {
 public:
  InterruptedStore(Store& real, bool is_shared) : ForwardingStore(real), is_shared_(is_shared) {}

  void before_next_write(std::function<void()> other) { other_ = std::move(other); }
  void finish() { running_.get(); }

  bool is_shared() const override { return is_shared_; }
  bool write(const storage::Batch& batch) override {
    if (other_) {
      running_ = std::async(std::launch::async, std::exchange(other_, {}));
      running_.wait_for(300ms);  // It may be waiting for the writer's lock.
    }
    return ForwardingStore::write(batch);
  }

 private:
  bool is_shared_;
  std::function<void()> other_;
  std::future<void> running_;
};

// With the parameter, two daemons share the store.
class Races : public RulesTest, public ::testing::WithParamInterface<bool> {
 protected:
  Database& other() { return GetParam() ? second_ : first_; }
  void put(std::string_view context, std::string_view value, std::string_view branch = "") {
    clock_.advance(1s);
    committed(first_.commit({.context = context,
                             .options = {.branch = branch},
                             .set = {{.key = context, .value = value}}}));
  }

  InterruptedStore interrupted_{store(), GetParam()};
  SeededRandom random_{7};
  Database first_{interrupted_, clock_, random_, {}};
  Database second_{interrupted_, clock_, random_, {}};
};

TEST_P(Races, TwoLinksAtOnceMakeNoCycle) {
  for (const char* context : {"a", "b", "c", "d"}) put(context, "1");
  committed(first_.inherit({"b", "c"}));
  committed(first_.inherit({"d", "a"}));
  std::atomic<int> refused = 0;
  const auto link = [&](Database& database, const char* child, const char* parent) {
    try {
      committed(database.inherit({child, parent}));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("cycle"));
      ++refused;
    }
  };
  interrupted_.before_next_write([&] { link(other(), "c", "d"); });
  link(first_, "a", "b");
  interrupted_.finish();
  EXPECT_EQ(refused, 1);
}

TEST_P(Races, ATrimSparesWhatAWriteInFlightInherits) {
  put("kb", "1");
  committed(first_.inherit({kContext, "kb"}));
  put("kb", "2");
  interrupted_.before_next_write([&] {
    committed(other().commit({.context = "kb", .set = {{.key = "kb", .value = "3"}}}));
    clock_.advance(1h);
    const RetentionRule rule{.prefix = "kb", .trim_after = 1min};
    other().retain(rule, false);
  });
  put(kContext, "0");
  interrupted_.finish();
  EXPECT_THAT(facts(head())["kb"], ::testing::AnyOf("2", "3"));
}

TEST_P(Races, GarbageCollectionSparesWhatAWriteInFlightInherits) {
  put("kb", "1");
  first_.refs({.kind = RefKind::kBranch, .context = "kb", .name = "b"});
  committed(first_.inherit({kContext, "kb", "b"}));
  put("kb", "2", "b");
  interrupted_.before_next_write([&] {
    other().refs({.kind = RefKind::kBranch, .context = "kb", .name = "b", .remove = true});
    other().collect_garbage();
  });
  put(kContext, "0");
  interrupted_.finish();
  Transaction child = first_.engine().repository.open(kContext);
  for (const Pin& pin :
       pins_of(*child, child->version(child->branch(kMainBranch, child.now()).head)->state)) {
    EXPECT_TRUE(find_commit(*first_.engine().repository.open("kb"), pin.commit));
  }
}

INSTANTIATE_TEST_SUITE_P(OnOneDaemonOrTwo, Races, ::testing::Bool());

}  // namespace
}  // namespace ctxvc::testing
