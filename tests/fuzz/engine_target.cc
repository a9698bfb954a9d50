#include "tests/fuzz/engine_target.h"

#include "engine/lifecycle/sweep.h"
#include "engine/operations/forget.h"
#include "engine/operations/notes.h"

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
  notes(engine(), {.context = kContext, .rev = "main", .note = R"({"score":1})"});
  forget(engine(), {.context = kContext, .key = "locker", .grace = {}});
  forget(engine(), {.context = kContext, .text = "night", .grace = {}});
  forget(engine(), {.context = kContext, .text = "555-0142"});
}

void EngineTarget::drop_all() {
  for (const std::string& name : context_names()) engine().open(name).drop();
  // A purge is slow, but so are reads past many dropped ranges.
  constexpr size_t kDropsPerPurge = 64;
  if (++drops_ % kDropsPerPurge == 0) purge_pending(engine());
}

}  // namespace ctxvc::testing::fuzz
