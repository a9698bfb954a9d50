#pragma once

#include <gmock/gmock.h>

#include "engine/database/database.h"
#include "engine/modules/rollouts/module.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {

using namespace rollouts;
using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;

// `kb` has `days`: 14 at v3, 30 at v4, and at `bad` a value that the policy of `prod` finds red.
class RolloutTest : public EngineTest {
 protected:
  using Action = RolloutRequest::Action;

  void SetUp() override {
    release("bad", "-1");
    release("v4", "30");
    release("v3", "14");
    use_policy("");
  }

  void use_policy(const std::string& more, std::string_view context = "prod") {
    committed(
        database().set_policy(context, "fields: {knowledge: {days: {min: 1}}}\n" + more, "", {}));
  }
  void release(std::string_view tag, std::string_view days) {
    write({.context = "kb", .set = {{"days", days}}});
    if (!tag.empty()) database().refs({.kind = RefKind::kTag, .context = "kb", .name = tag});
  }
  Committed link(std::string_view context, std::string_view from, std::string_view rev = "",
                 std::string_view canary = "", double percent = 0, bool shadow = false) {
    return committed(database().inherit({context, from, rev, false, {}, canary, percent, shadow}));
  }
  // Conversations that inherit `from`, unless that is empty.
  Strings chats(size_t count, std::string_view from = "prod") {
    Strings names;
    for (size_t i = 0; i < count; ++i) {
      names.push_back("chat/" + std::to_string(i));
      write({.context = names.back(), .append = {user_message("Hello")}});
      if (!from.empty()) link(names.back(), from);
    }
    return names;
  }

  std::string days(std::string_view context, std::string_view rev = "") {
    return facts(rev, context).at("days");
  }
  RolloutsModule& module() { return database().module<RolloutsModule>(); }
  Link link_of(std::string_view context) { return read("", context).inherits.at(0); }
  std::optional<render::Prompt> prompt(std::string_view context,
                                       const render::Options& options = {}) {
    auto outcome = database().render(context, "", options);
    const auto* made = std::get_if<render::Prompt>(&outcome);
    return made != nullptr ? std::optional(*made) : std::nullopt;
  }
  Rollout report(std::string_view context = "prod", std::optional<Action> action = {}) {
    return std::get<Rollout>(module().rollout({.context = context, .action = action}));
  }
  void keep() {
    RolloutController(engine(), module().metrics(), [&](const std::string& line) {
      log_.push_back(line);
    }).step();
  }

  Strings log_;
};

}  // namespace ctxvc::testing
