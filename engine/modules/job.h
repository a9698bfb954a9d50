#pragma once

#include <span>
#include <variant>

#include "base/http_client/client.h"
#include "engine/context/writing/ruled_draft.h"

// Work that a policy asks for, which is done on `main` between turns and leaves a commit.
namespace ctxvc::jobs {

struct Done {
  std::string message;  // The commit's, if the draft has changes.
  std::string problem;  // For the log, so it holds nothing of a user's. The job then backs off.
  Duration wait{};      // Before the job is planned again in this context, at the least.
};

struct Step {
  // Sent while the context is not locked. With none, `finish` runs at once.
  std::vector<http_client::Request> requests;
  // Edits the head as it is by then. It is not called if the context has been dropped, or if it or
  // an ancestor has forgotten anything since the plan. An `Error` counts as a problem.
  std::function<Done(RuledDraft&, std::span<const http_client::Reply>)> finish;
};

// A step to take now, or else when to ask again. A caller's write also has the job asked again.
using Plan = std::variant<Step, Time>;

// What a job has done must show in the state, since that is all that outlives a restart.
class Job {
 public:
  virtual ~Job() = default;

  // The author of its commits.
  virtual std::string_view name() const = 0;
  // Runs under the context's lock, so it must cost about as little as a turn.
  virtual Plan plan(const Reading& head, const policy::Policy& policy) = 0;
};

}  // namespace ctxvc::jobs
