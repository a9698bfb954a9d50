#pragma once

#include <set>
#include <string_view>

#include "base/json_view.h"
#include "messages/transcript/reader.h"

namespace ctxvc::transcript {

inline constexpr size_t kProblemsMax = 100;
inline constexpr size_t kRunBytesMax = size_t{1} << 20;  // Unless the run is one message.
inline constexpr size_t kRunMessagesMax = 256;

struct Conversation {
  std::string name;
  uint64_t size = 0;  // Messages so far.
  uint64_t events = 0;
  std::string model;  // The last that was recorded.
};

// Gathers messages into runs, and bounds what the sink is told.
class Delivery {
 public:
  explicit Delivery(Sink& sink) : sink_(sink) {}

  // `message` is a valid JSON object. One over the size limit is skipped and takes no position.
  // `time` is the record's, if the message has none of its own.
  void add(Conversation& conversation, std::string_view message, uint64_t line,
           json::View time = {});
  // The same, for a message that takes no position.
  void add_unnumbered(Conversation& conversation, std::string_view message, uint64_t line,
                      json::View time = {});
  void rewind(Conversation& conversation, uint64_t size, uint64_t line, json::View time = {});
  // Either may be empty. Tools that can't be read are skipped with a warning.
  void set_tools_and_settings(Conversation& conversation, std::string tools, std::string settings,
                              uint64_t line);
  void set_model(Conversation& conversation, const std::string& model, uint64_t line);

  void report(Problem problem);
  void skip(uint64_t line, std::string why) { report({line, std::move(why), true}); }
  void warn(uint64_t line, std::string why) { report({line, std::move(why), false}); }

  // Throws kInvalid if no message was added.
  void finish();

 private:
  bool admit(std::string_view message, uint64_t line);
  std::optional<Time> time_in(json::View message, json::View given, uint64_t line);
  void warn_once(uint64_t line, std::string why);
  // Starts a new run unless the current one has room, and is at that conversation's end.
  void make_room(const Conversation& conversation, size_t bytes, uint64_t line);
  void add_event(Conversation& conversation, Event event, uint64_t line);
  void send_run();
  void send_problems();

  Sink& sink_;
  Run run_;
  size_t run_bytes_ = 0;
  // Problems wait for the first message: a file that is no transcript deserves one error.
  bool has_messages_ = false;
  std::vector<Problem> waiting_;
  std::set<std::string> warned_;
  uint64_t problem_count_ = 0;
  Problem overflow_;  // Stands for all those past the limit.
};

}  // namespace ctxvc::transcript
