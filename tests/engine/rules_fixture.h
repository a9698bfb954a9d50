#pragma once

#include "engine/database/database.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class RulesTest : public EngineTest {
 protected:
  Committed use_policy(std::string_view yaml, const WriteOptions& options = {}) {
    return committed(database().set_policy(kContext, yaml, "desk.yaml", options));
  }
  // Sets a key, and leaves a conflict to the caller.
  Outcome<Committed> offer(std::string_view key, std::string_view value, std::string_view source,
                           const WriteOptions& options = {}) {
    return try_commit(
        {.options = options, .set = {{.key = key, .value = value, .source = source}}});
  }
  FactView fact(std::string_view key, std::string_view rev = "") {
    return database().get(kContext, key, rev);
  }
  Restored bring_back(std::string_view key, Serial receipt = {}) {
    return std::get<Restored>(database().restore({kContext, key}, receipt));
  }
  Audit erasure_index(std::string_view key = "") { return database().audit(kContext, key, ""); }
  Strings alerts() {
    Strings kinds;
    for (const NoticeView& alert : erasure_index().alerts)
      kinds.emplace_back(name_of(alert.notice.kind));
    return kinds;
  }
  std::string head() { return read().commit.hex(); }
};

}  // namespace ctxvc::testing
