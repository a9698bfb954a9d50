#pragma once

#include <string>
#include <vector>

#include "base/json_view.h"
#include "messages/format.h"

namespace ctxvc::messages {

// What a provider answered to a call of Chat Completions, Responses or Anthropic's Messages.
struct CallReply {
  std::vector<std::string> messages;  // JSON. Empty if the call failed.
  std::string id;
  std::string model;
  std::string finish;  // The provider's word for why the model stopped.
  // The members from here on are JSON, or empty.
  std::string usage;
  std::string error;
  std::vector<std::string> alternatives;  // The further choices of a call that asked for several.
  std::vector<std::string> partial;       // What had come when the call failed.

  // Reads the body of a call that was not streamed. It may be any bytes.
  static CallReply read(std::string_view body, Format api, int status);

  // Makes it a failed call. `why` becomes its error, unless it has one.
  void fail(std::string_view why);
  // All but `messages`, as an object.
  std::string outcome() const;
};

// The body of an error in the API's own shape, from which its SDKs show the message.
std::string error_body(Format api, int status, std::string_view message);
// The same as an event, for a stream that has begun.
std::string error_event(Format api, int status, std::string_view message);

}  // namespace ctxvc::messages
