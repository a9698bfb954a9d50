#include "bench/harness/corpus.h"

#include <fstream>

#include "base/json.h"
#include "base/text.h"
#include "bench/harness/check.h"
#include "bench/harness/synthetic.h"
#include "messages/transcript/reader.h"

namespace ctxvc::bench {
namespace {

struct Collector final : transcript::Sink {
  void on_run(transcript::Run run) override {
    if (run.position == 0 || threads.empty()) {
      threads.push_back({fmt::format("conversation/{}", threads.size())});
    }
    for (const auto& message : run.messages) {
      threads.back().messages.push_back(json::minify(message));
    }
  }
  void on_problem(const transcript::Problem& problem) override {
    fmt::print(stderr, "--data, line {}: {}\n", problem.line, problem.message);
  }
  void on_progress(uint64_t) override {}

  std::vector<Thread> threads;
};

}  // namespace

std::vector<Turn> turns_of(std::span<const Thread> threads, size_t position) {
  std::vector<Turn> turns;
  for (const Thread& thread : threads) {
    for (size_t i = position; i < thread.messages.size(); ++i) turns.push_back({&thread, i});
  }
  return turns;
}

Corpus::Corpus(std::vector<Thread> conversations) : conversations_(std::move(conversations)) {
  for (const Turn& turn : turns_of(conversations_)) messages_.push_back(turn.message());
  if (messages_.empty()) refuse("--data holds no messages; give a file that ctxvc can import");
}

Corpus Corpus::load(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  check_call(file.is_open(), "can't open " + in_quotes(path));
  Collector collector;
  transcript::read(file, "data", collector);
  return Corpus(std::move(collector.threads));
}

Corpus Corpus::generate() { return Corpus(synthetic_conversations(/*seed=*/1, /*count=*/120)); }

std::vector<Thread> Corpus::sample(const std::string& prefix, size_t messages, size_t start) const {
  std::vector<Thread> threads;
  for (size_t i = 0; messages > 0; ++i) {
    const Thread& source = conversations_[(start + i) % conversations_.size()];
    const auto taken = source.first(std::min(messages, source.messages.size()));
    threads.push_back({fmt::format("{}/{}", prefix, i), {taken.begin(), taken.end()}});
    messages -= taken.size();
  }
  return threads;
}

Thread Corpus::thread(std::string name, size_t length, size_t start) const {
  Thread thread{std::move(name)};
  for (size_t i = 0; i < length; ++i) {
    thread.messages.push_back(messages_[(start + i) % messages_.size()]);
  }
  return thread;
}

std::vector<Thread> Corpus::threads(const std::string& prefix, size_t count, size_t length) const {
  std::vector<Thread> threads;
  for (size_t i = 0; i < count; ++i) {
    threads.push_back(thread(fmt::format("{}/{}", prefix, i), length, i * length));
  }
  return threads;
}

}  // namespace ctxvc::bench
