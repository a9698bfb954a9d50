#include "engine/database/embeddings/endpoint.h"

#include <condition_variable>
#include <deque>

#include "base/json_view.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::embeddings {
namespace {

using namespace std::chrono_literals;
using search::Embedding;

constexpr size_t kEmbeddingsReplyBytesMax = size_t{32} << 20;
constexpr int kProbeDoublingsMax = 6;  // From a second to about a minute.
constexpr Duration kProbePauseMax = 1h;
// A text that is still refused at this length goes without an embedding.
constexpr size_t kShortestBytes = 64;

// How near a question is to these tells how near it is to anything by chance.
constexpr std::array<std::string_view, 8> kStockTexts = {
    "The bridge was repainted before the winter.",
    "Thanks, that makes sense to me now.",
    "A prime number has exactly two divisors.",
    "We stayed in and watched the rain.",
    "Tides follow the pull of the moon.",
    "Please keep the receipt in a safe place.",
    "The orchestra tuned up, and the hall went quiet.",
    "It compiles, but the second test still fails."};

// How much is sent of each end of a long question. Small models take 512 tokens.
constexpr size_t kQueryEndBytes = 500;

// After a stop, there are no replies.
std::vector<http_client::Reply> send_and_wait(http_client::Client& client,
                                              std::vector<http_client::Request> requests,
                                              const std::stop_token& stop) {
  struct Mailbox {
    Mutex mutex;
    std::condition_variable_any filled;
    std::vector<http_client::Reply> replies GUARDED_BY(mutex);
  };
  const auto box = std::make_shared<Mailbox>();
  client.send(std::move(requests), [box](std::vector<http_client::Reply> replies) {
    const MutexLock lock(box->mutex);
    box->replies = std::move(replies);
    box->filled.notify_one();
  });
  MutexLock lock(box->mutex);
  box->filled.wait(lock, stop, [&]() REQUIRES(box->mutex) { return !box->replies.empty(); });
  return std::move(box->replies);
}

// Empty unless the body has one usable vector for each of `count` texts.
std::vector<Embedding> embeddings_in(const std::string& body, size_t count) {
  if (json::check(body)) return {};
  const std::vector<json::View> data = json::View(body)["data"].elements();
  if (data.size() != count) return {};
  std::vector<Embedding> embeddings(count);
  for (size_t i = 0; i < count; ++i) {
    const double index = data[i]["index"].number().value_or(static_cast<double>(i));
    std::vector<double> numbers;
    for (const json::View each : data[i]["embedding"].elements())
      numbers.push_back(each.number().value_or(NAN));
    std::optional<Embedding> embedding = Embedding::quantise(numbers);
    if (!embedding || index < 0 || index >= static_cast<double>(count)) return {};
    embeddings[static_cast<size_t>(index)] = std::move(*embedding);
  }
  const auto is_missing = [](const Embedding& it) { return it.numbers.empty(); };
  return std::ranges::any_of(embeddings, is_missing) ? std::vector<Embedding>() : embeddings;
}

std::string cure_for(const http_client::Reply& reply) {
  if (reply.status == 401 || reply.status == 403) return "; check the key";
  return reply.status == 400 || reply.status == 404 ? "; check `url` and `name`" : "";
}

}  // namespace

struct Endpoint::Answer {
  std::vector<Embedding> embeddings;  // Empty if there is a problem.
  std::string problem;
  Duration retry_after{};
  bool is_late = false;
  // Servers have no common status for an input that is too long, or for too many.
  bool may_blame_input = false;
};

Endpoint::Endpoint(Settings settings, http_client::Client& client, const Clock& clock)
    : settings_(std::move(settings)),
      client_(client),
      clock_(clock),
      dimensions_(settings_.dimensions) {}

std::vector<Endpoint::Answer> Endpoint::ask(std::span<const Batch> batches,
                                            const std::string& prompt, Duration timeout,
                                            const std::stop_token& stop) {
  std::vector<http_client::Request> requests;
  for (const Batch& batch : batches) {
    json::Object body = json::Object().add("model", settings_.model.name);
    body.add("input", json::Array::of(batch, [&](auto it) { return prompt + std::string(it); }));
    body.add_if_any("dimensions", settings_.dimensions);
    requests.push_back({settings_.model.url, {}, body.json(), timeout, kEmbeddingsReplyBytesMax});
    if (!settings_.model.key.empty())
      requests.back().headers = {{"Authorization", "Bearer " + settings_.model.key}};
  }
  std::vector<http_client::Reply> replies = send_and_wait(client_, std::move(requests), stop);
  replies.resize(batches.size(), {.failure = "the daemon is stopping"});

  std::vector<Answer> answers;
  for (const http_client::Reply& reply : replies) {
    const size_t count = batches[answers.size()].size();
    Answer& answer =
        answers.emplace_back(Answer{.retry_after = reply.retry_after, .is_late = reply.is_late});
    if (!reply.succeeded()) {
      answer.problem = reply.problem() + cure_for(reply);
      answer.may_blame_input = reply.is_late || reply.status == 400 || reply.status == 413 ||
                               reply.status == 422 || reply.status == 500;
      continue;
    }
    answer.embeddings = embeddings_in(reply.body, count);
    if (answer.embeddings.empty()) {
      answer.problem = "its reply is not an embedding for each text; check `url`";
      answer.may_blame_input = true;
    }
    const MutexLock lock(mutex_);
    for (const Embedding& each : answer.embeddings) {
      if (dimensions_ == 0) dimensions_ = each.numbers.size();
      if (each.numbers.size() == dimensions_) continue;
      answer.problem = fmt::format(
          "it answers with {} dimensions, not {}; if the model has changed, correct `name` and "
          "`dimensions`, and restart",
          each.numbers.size(), dimensions_);
    }
    if (!answer.problem.empty()) answer.embeddings.clear();
  }
  return answers;
}

Endpoint::Answer Endpoint::ask_query(std::string_view text, const std::stop_token& stop) {
  const std::array batches = {Batch{text}};
  Answer answer = std::move(ask(batches, settings_.query_prompt, settings_.query_timeout, stop)[0]);
  if (answer.is_late) {
    answer.problem = fmt::format("a query takes over {}; raise `query_timeout`",
                                 format_duration(settings_.query_timeout));
  }
  return answer;
}

bool Endpoint::note(Health& health, const Answer& answer) {
  if (answer.problem.empty()) {
    health = {};
    return true;
  }
  // Calls that were in flight together count as one failure.
  if (const Time now = clock_.now(); now >= health.next_probe) {
    const Duration pause = 1s * (1 << std::min(health.failures++, kProbeDoublingsMax));
    health.next_probe = now + std::clamp(answer.retry_after, pause, kProbePauseMax);
  }
  health.problem = answer.problem;
  return false;
}

bool Endpoint::calibrate(const std::stop_token& stop) {
  const std::array batches = {Batch(kStockTexts.begin(), kStockTexts.end())};
  Answer answer =
      std::move(ask(batches, settings_.passage_prompt, settings_.model.timeout, stop)[0]);
  const MutexLock lock(mutex_);
  if (!note(passages_, answer)) return false;
  calibration_ = std::make_shared<const Calibration>(Calibration{
      search::model_id(settings_.model.name + '\n' + settings_.passage_prompt, dimensions_),
      std::move(answer.embeddings)});
  return true;
}

search::ModelId Endpoint::probe(const std::stop_token& stop) {
  const auto is_due = [now = clock_.now()](const Health& it) {
    return !it.problem.empty() && now >= it.next_probe;
  };
  MutexLock lock(mutex_);
  const bool tries_passages = passages_.problem.empty() ? !calibration_ : is_due(passages_);
  const bool tries_queries = is_due(queries_);
  lock.unlock();
  if (tries_passages) calibrate(stop);
  const Answer answer = tries_queries ? ask_query(kStockTexts[0], stop) : Answer();
  lock.lock();
  if (tries_queries) note(queries_, answer);
  return passages_.problem.empty() ? calibration_->model : search::ModelId::kNone;
}

// A batch that fails while the stock texts succeed is halved, and in the end so is its one text. So
// no text can hold up the others.
Known Endpoint::embed_passages(const std::set<std::string>& texts, const std::stop_token& stop) {
  Known known;
  // Each view is the start of a text, so its address tells whose it is.
  std::map<const char*, const std::string*> wholes;
  std::deque<Batch> waiting;
  for (const std::string& text : texts) {
    if (waiting.empty() || waiting.back().size() >= batch_texts_max_) waiting.emplace_back();
    waiting.back().push_back(text);
    wholes.emplace(text.data(), &text);
  }
  while (!waiting.empty()) {
    std::vector<Batch> batches;
    for (; !waiting.empty() && batches.size() < settings_.model.calls_max; waiting.pop_front())
      batches.push_back(std::move(waiting.front()));
    std::vector<Answer> answers =
        ask(batches, settings_.passage_prompt, settings_.model.timeout, stop);
    for (size_t i = 0; i < batches.size(); ++i) {
      for (size_t j = 0; j < answers[i].embeddings.size(); ++j)
        known.emplace(*wholes.at(batches[i][j].data()), std::move(answers[i].embeddings[j]));
    }
    for (size_t i = 0; i < batches.size(); ++i) {
      const Batch& batch = batches[i];
      if (answers[i].problem.empty()) continue;
      if (!answers[i].may_blame_input) {
        const MutexLock lock(mutex_);
        note(passages_, answers[i]);
        return known;
      }
      if (!calibrate(stop)) return known;
      if (batch.size() > 1) {
        const auto middle = batch.begin() + std::ssize(batch) / 2;
        waiting.emplace_back(batch.begin(), middle);
        waiting.emplace_back(middle, batch.end());
        if (answers[i].is_late) batch_texts_max_ = std::min(batch_texts_max_, batch.size() / 2);
      } else if (batch[0].size() > kShortestBytes) {
        waiting.push_back({utf8_prefix(batch[0], batch[0].size() / 2)});
      } else {
        known.emplace(*wholes.at(batch[0].data()), Embedding());
      }
    }
  }
  return known;
}

bool Endpoint::takes_queries() const {
  const MutexLock lock(mutex_);
  return calibration_ && queries_.problem.empty();
}

std::optional<search::Meaning> Endpoint::embed_query(std::string_view text) {
  if (!takes_queries()) return std::nullopt;
  Answer answer = ask_query(whole_characters(ends_of(text, kQueryEndBytes)), {});
  // Text such as a hash has a token for every byte or two, which may have been too many.
  if (answer.may_blame_input && !answer.is_late)
    answer = ask_query(whole_characters(std::string(utf8_prefix(text, 4 * kShortestBytes))), {});
  const MutexLock lock(mutex_);
  if (!note(queries_, answer)) return std::nullopt;
  search::Meaning meaning{calibration_->model, std::move(answer.embeddings[0])};
  for (const Embedding& each : calibration_->stock)
    meaning.baseline += meaning.embedding.similarity_to(each) / kStockTexts.size();
  return meaning;
}

std::optional<std::string> Endpoint::problem() const {
  const MutexLock lock(mutex_);
  const std::string& cause = passages_.problem.empty() ? queries_.problem : passages_.problem;
  if (cause.empty()) return std::nullopt;
  return "the embedding endpoint: " + cause;
}

}  // namespace ctxvc::embeddings
