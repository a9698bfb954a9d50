#include "bench/harness/prompts.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/json_view.h"

namespace ctxvc::bench {

std::string role_in(const std::string& message) { return json::View(message)["role"].text(); }

Thread one_conversation(std::span<const Thread> conversations, std::string name, size_t length) {
  Thread thread{std::move(name)};
  bool has_system = false;
  for (size_t i = 0; thread.messages.size() < length; ++i) {
    for (const std::string& message : conversations[i % conversations.size()].messages) {
      if (role_in(message) != "system" || !std::exchange(has_system, true))
        thread.messages.push_back(message);
    }
  }
  thread.messages.resize(length);
  return thread;
}

void Reuse::add(std::string prompt, bool counts) {
  const std::string_view same(prompt.begin(), std::ranges::mismatch(prompt, last_).in1);
  if (counts) {
    sum_ +=
        static_cast<double>(tokenizer_.count(same)) / static_cast<double>(tokenizer_.count(prompt));
    ++count_;
  }
  last_ = std::move(prompt);
}

void SlidingWindow::add(const std::string& text, bool is_system) {
  tokens_ += tokenizer_.count(text);
  if (is_system) {
    system_ += text;
  } else {
    messages_.push_back(text);
  }
  for (; tokens_ > budget_ && messages_.size() > 1; messages_.pop_front()) {
    tokens_ -= tokenizer_.count(messages_.front());
  }
}

std::string SlidingWindow::prompt() const {
  return std::accumulate(messages_.begin(), messages_.end(), system_);
}

}  // namespace ctxvc::bench
