#pragma once

#include <string>
#include <vector>

#include "base/json_view.h"
#include "messages/format.h"

// The body of a call to a model, taken apart into what a state holds, and put together again.
namespace ctxvc::messages {

struct CallRequest {
  // The Responses API also takes one user's text in place of a list, or no input at all.
  enum class Input : uint8_t { kList, kText, kNone };

  Format api = Format::kOpenai;
  // The members from here on are JSON. Each is empty if the body has none.
  std::string instructions;  // Anthropic's `system`, or the Responses API's `instructions`.
  std::vector<std::string> messages;
  Input input = Input::kList;
  std::string tools;
  std::string settings;
  // The members that concern this one call and no later one, such as `stream`, as an object.
  std::string options;

  // Throws kInvalid unless `body` is an object with messages where that API has them.
  static CallRequest split(json::View body, Format api);
  std::string join() const;

  // Whether the provider holds the history, so that `messages` has only what follows it.
  bool continues_at_provider() const;
  // Makes it a call that brings its whole history.
  void detach_from_provider();
};

// Whether some API has its messages, instructions or tools under this name.
bool is_part_of_prompt(std::string_view key);

// The message in which a state keeps `instructions`.
std::string instructions_message(std::string_view instructions);

// The name of the first member, at any depth, that holds a secret such as an API key. Empty if none
// does.
std::string find_credential(json::View value);
// The value with null in place of each such secret.
std::string without_credentials(json::View value);

}  // namespace ctxvc::messages
