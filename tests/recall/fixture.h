#pragma once

#include <gmock/gmock.h>

#include "base/json_writer.h"
#include "tests/support/engine_fixture.h"

namespace ctxvc::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class RecallTest : public EngineTest {
 protected:
  static std::string from(std::string_view role, std::string_view text,
                          std::string_view name = "") {
    return json::Object().add("role", role).add_if_any("name", name).add("content", text).json();
  }

  void tell(std::string_view context, std::string_view text) {
    write({.context = context, .append = {user_message(text)}});
  }

  Strings texts(const RecallRequest& request) {
    Strings found;
    for (const RecallHit& hit : database().recall(request)) found.push_back(hit.text);
    return found;
  }
  std::string best(std::string_view question) { return texts({question}).at(0); }
};

}  // namespace ctxvc::testing
