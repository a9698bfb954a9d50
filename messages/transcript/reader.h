#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// Reads the transcript files that people have. docs/import.md lists the formats.
namespace ctxvc::transcript {

// Something that a transcript records besides its numbered messages. A context remembers positions,
// so what has a position must stay as it was in release 0.1.0. Exactly one of the last four is set.
struct Event {
  uint64_t position = 0;  // Of the message that it comes before.
  uint64_t number = 0;    // Rises through the conversation. A message or a rewind is applied once.
  std::optional<Time> time;

  std::string message;
  // The conversation goes back to this many positions, and the rest stays on a branch.
  std::optional<uint64_t> rewind_to;
  // These two go into the commit of the message at `position`.
  std::string tools;
  std::string settings;

  bool sets_request() const { return message.empty() && !rewind_to; }
};

// Consecutive messages of one conversation. A long conversation comes in several runs, in order.
struct Run {
  // The record's own id, or else one made from the file's name and the record's place in it.
  std::string conversation;
  uint64_t position = 0;                   // Of the first message, within the conversation.
  std::vector<std::string> messages;       // Valid JSON objects.
  uint64_t line = 0;                       // Where the run starts in the file.
  std::vector<std::optional<Time>> times;  // Beside `messages`, one for one.
  std::vector<Event> events;
};

struct Problem {
  uint64_t line = 0;
  std::string message;   // The cause and the cure.
  bool skipped = false;  // Some of the input was left out; otherwise it is only a warning.
};

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void on_run(Run run) = 0;
  virtual void on_problem(const Problem& problem) = 0;
  virtual void on_progress(uint64_t bytes_read) = 0;
};

// Streams `input` to `sink`, telling the format and any compression from the content. Every whole
// record is delivered, whatever is wrong with its neighbours, except that a document spread over
// several lines ends at its first syntax error. If `input` holds no conversation at all, this
// reports no problems, and throws kInvalid with the first. `file_stem` is the file's name without
// its folder and extension.
void read(std::istream& input, const std::string& file_stem, Sink& sink);

}  // namespace ctxvc::transcript
