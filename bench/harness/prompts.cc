#include "bench/harness/prompts.h"

#include <algorithm>
#include <numeric>

#include "base/json_view.h"

namespace ctxvc::bench {

std::string role_in(const std::string& message) { return json::View(message)["role"].text(); }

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
