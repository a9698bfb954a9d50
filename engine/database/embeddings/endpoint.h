#pragma once

#include <stop_token>

#include "base/http_client/client.h"
#include "base/mutex.h"
#include "engine/database/embeddings/context_step.h"
#include "engine/database/embeddings/settings.h"

namespace ctxvc::embeddings {

// The embedding endpoint. Once it has failed a query, queries go without it until a probe from the
// background has succeeded, so an outage delays few of them. Thread-safe, but only one thread may
// call `probe` and `embed_passages`.
class Endpoint {
 public:
  // The client and the clock must outlive it.
  Endpoint(Settings settings, http_client::Client& client, const Clock& clock);

  // Tries the endpoint, if it is untried or its failure is old enough. Returns the model's id, or
  // kNone if passages can't be embedded now.
  search::ModelId probe(const std::stop_token& stop);
  // Call it after `probe` has succeeded. If the endpoint fails, the result lacks some of the texts.
  Known embed_passages(const std::set<std::string>& texts, const std::stop_token& stop);

  bool takes_queries() const;
  // Empty if the endpoint fails.
  std::optional<search::Meaning> embed_query(std::string_view text);

  // Why it is failing, if it is. This quotes nothing that was sent or received.
  std::optional<std::string> problem() const;

 private:
  struct Answer;
  // Of one kind of call.
  struct Health {
    std::string problem;
    int failures = 0;
    Time next_probe;
  };
  struct Calibration {
    search::ModelId model;
    std::vector<search::Embedding> stock;  // Of texts about nothing in particular.
  };
  using Batch = std::vector<std::string_view>;

  // Sends the batches at once, and waits for them all.
  std::vector<Answer> ask(std::span<const Batch> batches, const std::string& prompt,
                          Duration timeout, const std::stop_token& stop);
  Answer ask_query(std::string_view text, const std::stop_token& stop);
  bool calibrate(const std::stop_token& stop);
  // Returns whether the answer is good.
  bool note(Health& health, const Answer& answer) REQUIRES(mutex_);

  const Settings settings_;
  http_client::Client& client_;
  const Clock& clock_;
  size_t batch_texts_max_ = 32;

  mutable Mutex mutex_;
  size_t dimensions_ GUARDED_BY(mutex_);
  std::shared_ptr<const Calibration> calibration_ GUARDED_BY(mutex_);
  Health passages_ GUARDED_BY(mutex_);
  Health queries_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::embeddings
