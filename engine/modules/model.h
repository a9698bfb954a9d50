#pragma once

#include <set>

#include "base/mutex.h"
#include "engine/modules/job.h"
#include "engine/modules/model_settings.h"

namespace ctxvc::jobs {

struct Question {
  std::string instructions;  // Ours alone. Whatever a user or a tool said belongs in `data`.
  std::string data;          // Masked: see transcript.h.
  bool wants_json = false;   // The answer is then a valid JSON object.
};

struct Answer {
  std::string text;     // Not blank, unless there is a problem.
  std::string problem;  // It quotes nothing that was sent or received.
  // The endpoint works, but refused or botched this question, so asking again is unlikely to help.
  bool is_hopeless = false;
};

// The model endpoint, which all jobs share. For the runner's thread, and it must outlive the
// `finish` of its steps.
class Model {
 public:
  using Use = std::function<Done(RuledDraft&, const Answer&)>;

  explicit Model(ModelSettings settings) : settings_(std::move(settings)) {}

  // The source of the facts that are made from its answers.
  std::string source() const { return "model:" + settings_.name; }

  // Empty if it may be asked now. Otherwise it is failing, or has enough calls under way, and this
  // is when to look again.
  std::optional<Time> busy_until(Time now) const;

  // `use` gets a good answer or a hopeless one. After any other, the step fails by itself.
  //
  // A wrong key or name can look like a question that the model won't take. So a question that has
  // failed is asked again beside a trivial one, and is hopeless only if that one is answered.
  Step ask(const ContextId& context, const Question& question, Use use);

  // Why the endpoint is failing, if it is. For any thread.
  std::optional<std::string> problem() const;

 private:
  void note_outage(Time now, Duration retry_after);
  void set_problem(std::optional<std::string> problem);

  ModelSettings settings_;
  // Each step holds a copy, so one that the runner drops gives its place back too.
  std::shared_ptr<const int> calls_ = std::make_shared<const int>();
  Time closed_until_;
  int outages_ = 0;                                     // In a row.
  std::set<std::pair<ContextId, std::string>> failed_;  // With the questions' instructions.

  mutable Mutex mutex_;
  std::optional<std::string> problem_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::jobs
