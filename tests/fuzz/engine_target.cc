#include "tests/fuzz/engine_target.h"

#include "engine/database/database.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/scheduling/sweep.h"

namespace ctxvc::testing::fuzz {

void EngineTarget::write_history() {
  using namespace std::chrono_literals;
  use_policy("fields: {session: {seats: {type: integer}}}");
  say("Two seats on the night train, please. Call 555-0142.", {.author = "desk"});
  set({.key = "seats", .value = "2", .source = "user:pat", .ttl = 48h});
  set({.key = "locker", .value = R"("blue seventeen")"});
  tag("v1");
  branch("side");
  clock_.advance(1min);
  set({.key = "fare", .value = "81.50", .derived_from = {"seats"}}, {.branch = "side"});
  say("Make it a sleeper.", {.message = "upgrade", .metadata = R"({"trace":7})"});
  committed(try_merge("side"));
  database().notes({.context = kContext, .rev = "main", .note = R"({"score":1})"});
  database().forget({.context = kContext, .key = "locker", .grace = {}});
  database().forget({.context = kContext, .text = "night", .grace = {}});
  database().forget({.context = kContext, .text = "555-0142"});
}

void EngineTarget::drop_all() {
  for (const std::string& name : context_names()) repository().open(name).drop();
  // A purge is slow, but so are reads past many dropped ranges.
  constexpr size_t kDropsPerPurge = 64;
  if (++drops_ % kDropsPerPurge == 0) purge_pending(repository());
}

}  // namespace ctxvc::testing::fuzz
