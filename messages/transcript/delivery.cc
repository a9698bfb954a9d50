#include "messages/transcript/delivery.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"

namespace ctxvc::transcript {

void Delivery::add(Conversation& conversation, std::string_view message, uint64_t line) {
  if (message.size() > limits::kValueBytesMax) {
    return skip(line, fmt::format("a message of {} bytes is over the limit of {} MiB and is "
                                  "skipped; shorten it",
                                  message.size(), limits::kValueBytesMax / limits::kMiB));
  }
  has_messages_ = true;
  send_problems();
  const bool continues = conversation.name == run_.conversation &&
                         conversation.size == run_.position + run_.messages.size();
  const bool fits =
      run_.messages.size() < kRunMessagesMax && run_bytes_ + message.size() <= kRunBytesMax;
  if (!continues || !fits) send_run();
  if (run_.messages.empty()) run_ = {conversation.name, conversation.size, {}, line};
  run_.messages.emplace_back(message);
  run_bytes_ += message.size();
  ++conversation.size;
}

void Delivery::report(Problem problem) {
  if (++problem_count_ > kProblemsMax) {
    if (overflow_.line == 0) overflow_.line = problem.line;
    overflow_.skipped |= problem.skipped;
    return;
  }
  waiting_.push_back(std::move(problem));
  if (has_messages_) send_problems();
}

void Delivery::finish() {
  if (!has_messages_) {
    const auto first = std::ranges::find_if(waiting_, &Problem::skipped);
    if (first == waiting_.end()) refuse("no conversation found: the file holds no messages");
    refuse("no conversation found: line {}: {}", first->line, first->message);
  }
  send_run();
  if (problem_count_ > kProblemsMax) {
    overflow_.message = fmt::format("further problems are not listed ({}); mend those above first",
                                    problem_count_ - kProblemsMax);
    sink_.on_problem(overflow_);
  }
}

void Delivery::send_run() {
  if (!run_.messages.empty()) sink_.on_run(std::exchange(run_, {}));
  run_bytes_ = 0;
}

void Delivery::send_problems() {
  for (const Problem& problem : waiting_) sink_.on_problem(problem);
  waiting_.clear();
}

}  // namespace ctxvc::transcript
