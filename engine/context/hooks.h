#pragma once

#include <span>

#include "engine/context/policy/policy.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/history/links.h"

namespace ctxvc {

class Reading;
class RuledDraft;

// Where a module joins the reading and writing of contexts. Each is called under the lock of the
// context, and may be called for several contexts at once.
class ContextHooks {
 public:
  enum class WriteEnd : uint8_t { kAccepted, kRefused, kConflict };

  virtual ~ContextHooks() = default;

  // Whether the context of this name is among those that get the link's canary.
  virtual bool picks_canary(const Link&, std::string_view /*reader*/) const { return false; }
  // Whether the fact expires once an ancestor's fact wins the key of one of its inputs.
  virtual bool depends_on_own_inputs(Values&, const Fact&) const { return false; }

  // Both may add changes to a write. The policy judges those of the first as the writer's own.
  virtual void before_checks(RuledDraft&, const policy::Policy&) const {}
  virtual void after_checks(RuledDraft&, const policy::Policy&) const {}

  // Told of each write by a caller. `before` is the state that the write met.
  virtual void observe_write(const Reading& /*before*/, WriteEnd, std::span<const Decision>) {}
};

}  // namespace ctxvc
