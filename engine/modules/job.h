#pragma once

#include <span>
#include <variant>

#include "base/http_client/client.h"
#include "engine/context/writing/ruled_draft.h"

// A job is background work that a policy asks for. It runs on `main` between turns, one step at a
// time, and records its results in commits. `Done` is the outcome of one step.
namespace ctxvc::jobs {

struct Done {
  std::string message;  // The commit's message, if the draft has changes.
  std::string problem;  // Logged, so it must hold no user's text. If set, the job backs off.
  Duration wait{};      // The least time before the job is planned again in this context.
};

struct Step {
  // Sent while the context is not locked. With none, `finish` runs at once.
  std::vector<http_client::Request> requests;
  // Edits the head as it is when the replies arrive. It is not called if the context has been
  // dropped, or if it or an ancestor has forgotten anything since the plan. If it throws an
  // `Error`, that counts as a `Done::problem`.
  std::function<Done(RuledDraft&, std::span<const http_client::Reply>)> finish;
};

// Either a step to take now, or the time at which to plan again. A caller's write also causes a new
// plan.
using Plan = std::variant<Step, Time>;

// A job must record its progress in the context's state, since nothing else survives a restart.
class Job {
 public:
  virtual ~Job() = default;

  // The author of its commits.
  virtual std::string_view name() const = 0;
  // Runs under the context's lock, so it must cost about as little as a turn.
  virtual Plan plan(const Reading& head, const policy::Policy& policy) = 0;
};

}  // namespace ctxvc::jobs
