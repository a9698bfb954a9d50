#pragma once

#include <span>

#include "engine/context/policy/policy.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/history/links.h"

namespace ctxvc {

class Reading;
class RuledDraft;

// The hooks through which a module takes part in reading and writing contexts. Each is called under
// the context's lock, and may be called for several contexts concurrently.
class ContextHooks {
 public:
  enum class WriteEnd : uint8_t { kAccepted, kRefused, kConflict };

  virtual ~ContextHooks() = default;

  // Whether the context named `reader` is in the share of readers that get the link's canary.
  virtual bool picks_canary(const Link&, std::string_view /*reader*/) const { return false; }
  // Whether the fact must read as expired once an ancestor's fact overrides one of its inputs.
  virtual bool depends_on_own_inputs(Values&, const Fact&) const { return false; }

  // These run before and after the policy checks a write, and both may add changes to it. Changes
  // from `before_checks` are checked as if the writer had made them.
  virtual void before_checks(RuledDraft&, const policy::Policy&) const {}
  virtual void after_checks(RuledDraft&, const policy::Policy&) const {}

  // Called after each write by a caller. `before` is the state that the write started from.
  virtual void observe_write(const Reading& /*before*/, WriteEnd, std::span<const Decision>) {}
};

}  // namespace ctxvc
