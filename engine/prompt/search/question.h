#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "engine/prompt/search/embedding.h"
#include "engine/text/entities/periods.h"
#include "engine/text/words/analyser.h"

namespace ctxvc::search {

// What ranking takes from a question or a message in natural language.
struct Question {
  struct Part {
    Word word;  // In `text`.
    float weight = 1;
  };

  // Relative dates count from `asked_at`. Of a very long text it reads both ends.
  Question(std::string_view given, Time asked_at, Analyser& analyser);

  bool empty() const { return parts.empty() && periods.empty(); }

  std::string text;
  size_t length = 0;        // As the index measures a passage.
  std::vector<Part> parts;  // Each word once, and no function word.
  // Each word's `Sender::short_hash`, in order, in case it is a speaker's name.
  std::vector<uint32_t> names;
  std::vector<entities::Period> periods;
  size_t topic_words = 0;  // How many parts are no date, and no word such as "thanks" or "discuss".
  bool names_only_days = false;  // As in "What did we talk about yesterday?"
  bool is_inquiry = false;  // It asks for something that is known, rather than states or requests.
  bool asks_when = false;
  bool asks_what_assistant_said = false;
  std::optional<Meaning> meaning;  // The caller adds it, if there is a model.
};

}  // namespace ctxvc::search
