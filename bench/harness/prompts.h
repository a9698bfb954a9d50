#pragma once

#include <deque>
#include <string>

#include "bench/harness/corpus.h"
#include "engine/text/tokenizer/tokenizer.h"

// What prompts are measured with, and against. The tokenizer must outlive both.
namespace ctxvc::bench {

std::string role_in(const std::string& message);

// The conversations one after another, as often as it takes, under the first system message alone.
Thread one_conversation(std::span<const Thread> conversations, std::string name, size_t length);

// The mean share of a prompt's tokens that repeat the start of the one before.
class Reuse {
 public:
  explicit Reuse(const tokenizer::Tokenizer& tokenizer) : tokenizer_(tokenizer) {}

  void add(std::string prompt, bool counts);
  double percent() const { return count_ == 0 ? 0 : 100 * sum_ / count_; }

 private:
  const tokenizer::Tokenizer& tokenizer_;
  std::string last_;
  double sum_ = 0;
  double count_ = 0;
};

// The system message, and then as many of the newest messages as fit, but at least one.
class SlidingWindow {
 public:
  SlidingWindow(const tokenizer::Tokenizer& tokenizer, size_t budget)
      : tokenizer_(tokenizer), budget_(budget) {}

  void add(const std::string& text, bool is_system);
  std::string prompt() const;
  bool is_over_budget() const { return tokens_ > budget_; }

 private:
  const tokenizer::Tokenizer& tokenizer_;
  size_t budget_;
  size_t tokens_ = 0;
  std::string system_;
  std::deque<std::string> messages_;
};

}  // namespace ctxvc::bench
