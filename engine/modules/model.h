#pragma once

#include <set>

#include "base/mutex.h"
#include "engine/modules/job.h"
#include "engine/modules/model_settings.h"

namespace ctxvc::jobs {

struct Question {
  std::string instructions;  // Fixed text only. Anything from a user or a tool belongs in `data`.
  std::string data;          // With personal data masked: see transcript.h.
  bool wants_json = false;   // The answer is then a valid JSON object.
};

struct Answer {
  std::string text;     // Not blank, unless there is a problem.
  std::string problem;  // It quotes nothing that was sent or received.
  // The endpoint works, but refused or botched this question, so asking again is unlikely to help.
  bool is_hopeless = false;
};

// The model endpoint, which all jobs share. Use it only on the job runner's thread. It must outlive
// the steps that `ask` returns.
class Model {
 public:
  using Use = std::function<Done(RuledDraft&, const Answer&)>;

  explicit Model(ModelSettings settings) : settings_(std::move(settings)) {}

  // The source of the facts that are made from its answers.
  std::string source() const { return "model:" + settings_.name; }

  // Empty if the model may be asked now. Otherwise it is failing or has too many calls in flight,
  // and this is the time at which to try again.
  std::optional<Time> busy_until(Time now) const;

  // Returns a step that asks the question. `use` is called with a good answer or a hopeless one.
  // After any other failure, the step reports the problem without calling `use`.
  //
  // A wrong API key or model name can look like a question that the model refuses. So a question
  // that has failed once is sent again with a trivial one, and is hopeless only if the trivial one
  // succeeds. If the server refuses the trivial one in JSON mode (`response_format`), as LM Studio
  // does, the step does nothing, and later questions ask for JSON only in their instructions.
  Step ask(const ContextId& context, const Question& question, Use use);

  // Why the endpoint is failing, if it is. Thread-safe.
  std::optional<std::string> problem() const;

 private:
  void note_outage(Time now, Duration retry_after);
  void set_problem(std::optional<std::string> problem);

  ModelSettings settings_;
  // Counts calls in flight by its use count. Each step holds a copy, so a step that the runner
  // discards also frees its slot.
  std::shared_ptr<const int> calls_ = std::make_shared<const int>();
  Time closed_until_;
  int outages_ = 0;            // Consecutive failures of the endpoint.
  bool has_json_mode_ = true;  // Until the server has refused it.
  // Questions that have failed once, by context and instructions.
  std::set<std::pair<ContextId, std::string>> failed_;

  mutable Mutex mutex_;
  std::optional<std::string> problem_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::jobs
