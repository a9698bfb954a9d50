#include "messages/transcript/delivery.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/json_fields.h"
#include "base/json_writer.h"
#include "base/limits.h"
#include "messages/transcript/doubts.h"
#include "messages/write/tools.h"

namespace ctxvc::transcript {

bool Delivery::admit(std::string_view message, uint64_t line) {
  if (message.size() > limits::kValueBytesMax) {
    skip(line,
         fmt::format("a message of {} bytes is over the limit of {} MiB and is skipped; shorten it",
                     message.size(), limits::kValueBytesMax / limits::kMiB));
    return false;
  }
  has_messages_ = true;
  send_problems();
  if (std::string doubt = doubt_about(json::View(message)); !doubt.empty())
    warn_once(line, std::move(doubt));
  return true;
}

void Delivery::warn_once(uint64_t line, std::string why) {
  if (warned_.size() < kProblemsMax && warned_.insert(why).second) warn(line, std::move(why));
}

std::optional<Time> Delivery::time_in(json::View message, json::View given, uint64_t line) {
  const json::Fields fields(message);
  for (const json::View own : {fields["timestamp"], fields["created_at"], fields["createdAt"],
                               fields["info"]["time"]["created"]}) {
    if (!given || given.type() == json::Type::kNull) given = own;
  }
  if (const std::optional<double> number = given.number()) {
    // A count of seconds stays under 1e11 for three thousand years.
    const double microseconds = *number * (*number < 1e11 ? 1e6 : *number < 1e14 ? 1e3 : 1);
    if (microseconds > 0 && microseconds < 1e17) return Time(Duration(std::llround(microseconds)));
  }
  if (!given || given.raw() == "0" || given.raw() == R"("")") return std::nullopt;
  for (const std::string_view missing : {"", "Z", "T00:00:00Z"}) {
    try {
      const Time time = parse_time(given.text() + std::string(missing));
      if (!missing.empty())
        warn_once(line,
                  "a time with no offset is read as UTC; add one, as in 2027-03-01T09:00:00+09:00");
      return time;
    } catch (const Error&) {
      // The next spelling may fit.
    }
  }
  warn_once(line,
            "a message's time can't be read, so it takes the one before; write it like "
            "2027-03-01T09:00:00Z");
  return std::nullopt;
}

void Delivery::make_room(const Conversation& conversation, size_t bytes, uint64_t line) {
  const bool continues = conversation.name == run_.conversation &&
                         conversation.size == run_.position + run_.messages.size();
  // Tools and settings must stay in one run with the message that they come before.
  const bool is_tied = !run_.events.empty() && run_.events.back().position == conversation.size &&
                       run_.events.back().sets_request();
  const bool fits = run_.messages.size() + run_.events.size() < kRunMessagesMax &&
                    run_bytes_ + bytes <= kRunBytesMax;
  if (!continues || (!fits && !is_tied)) send_run();
  if (run_.messages.empty() && run_.events.empty())
    run_ = {conversation.name, conversation.size, {}, line};
  run_bytes_ += bytes;
}

void Delivery::add(Conversation& conversation, std::string_view message, uint64_t line,
                   json::View time) {
  if (!admit(message, line)) return;
  make_room(conversation, message.size(), line);
  run_.messages.emplace_back(message);
  run_.times.push_back(time_in(json::View(message), time, line));
  ++conversation.size;
}

void Delivery::add_event(Conversation& conversation, Event event, uint64_t line) {
  make_room(conversation, event.message.size() + event.tools.size() + event.settings.size(), line);
  event.position = conversation.size;
  run_.events.push_back(std::move(event));
}

void Delivery::add_unnumbered(Conversation& conversation, std::string_view message, uint64_t line,
                              json::View time) {
  if (!admit(message, line)) return;
  add_event(conversation,
            {.number = ++conversation.events,
             .time = time_in(json::View(message), time, line),
             .message = std::string(message)},
            line);
}

void Delivery::rewind(Conversation& conversation, uint64_t size, uint64_t line, json::View time) {
  if (conversation.size == 0) return;
  add_event(conversation,
            {.number = ++conversation.events, .time = time_in({}, time, line), .rewind_to = size},
            line);
}

void Delivery::set_tools_and_settings(Conversation& conversation, std::string tools,
                                      std::string settings, uint64_t line) {
  try {
    if (!tools.empty()) json::require_valid(tools, "`tools`");
    if (!tools.empty()) messages::read_tools(json::View(tools));
  } catch (const Error& error) {
    warn_once(line, fmt::format("a record's tools are not imported: {}", error.what()));
    tools.clear();
  }
  if (!tools.empty()) add_event(conversation, {.tools = std::move(tools)}, line);
  if (!settings.empty()) add_event(conversation, {.settings = std::move(settings)}, line);
}

void Delivery::set_model(Conversation& conversation, const std::string& model, uint64_t line) {
  // Claude Code marks its own messages with a name in angle brackets.
  if (model.empty() || model.starts_with('<') || std::exchange(conversation.model, model) == model)
    return;
  set_tools_and_settings(conversation, "", json::Object().add("model", model).json(), line);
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
  if (!run_.messages.empty() || !run_.events.empty()) sink_.on_run(std::exchange(run_, {}));
  run_bytes_ = 0;
}

void Delivery::send_problems() {
  for (const Problem& problem : waiting_) sink_.on_problem(problem);
  waiting_.clear();
}

}  // namespace ctxvc::transcript
