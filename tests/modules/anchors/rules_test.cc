#include "engine/modules/anchors/rules.h"

#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {

namespace {

using AnchorsSection = EngineTest;

TEST_F(AnchorsSection, ABareKeyGivesTheDefaults) {
  const PolicyPtr bare = engine().policies.parse("anchors:\nrender:\n  window:\n", "p");
  EXPECT_TRUE(bare->sections.find<policy::Anchors>());
  EXPECT_TRUE(bare->rendering.window);
}

TEST_F(AnchorsSection, RefusesMistakesWithTheirCause) {
  const auto parse = [&](const char* yaml) { engine().policies.parse(yaml, "p"); };
  EXPECT_FAILS(parse("anchors: {patterns: {a: '(?=x)'}}"), kInvalid, "not an RE2 pattern");
  EXPECT_FAILS(parse("anchors: {patterns: {a: 'x*'}}"), kInvalid, "empty text");
  EXPECT_FAILS(parse("anchors: {time_zone: Peking}"), kInvalid, "not a time zone");
  EXPECT_FAILS(parse("anchors: {keep: 5000}"), kInvalid, "from 0 to 1000");
  EXPECT_FAILS(parse("render: {window: {whole: 0}}"), kInvalid, "from 1 to 1000");
}

}  // namespace

}  // namespace ctxvc::testing
