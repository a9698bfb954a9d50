#pragma once

#include <fmt/core.h>

#include "base/json.h"
#include "tests/support/stand_in.h"

// Replies in the shapes that OpenAI publishes for Chat Completions.
namespace ctxvc::testing {

inline StandIn::Reply completion_of(std::string_view members, std::string_view finish_reason) {
  return {fmt::format(R"({{"id":"chatcmpl-1","object":"chat.completion","choices":[{{"index":0,)"
                      R"("message":{{"role":"assistant",{}}},"finish_reason":"{}"}}]}})",
                      members, finish_reason)};
}

inline StandIn::Reply completion(std::string_view text, std::string_view finish_reason = "stop") {
  return completion_of(R"("refusal":null,"content":)" + json::quote(text), finish_reason);
}

inline StandIn::Reply api_error(int status, std::string_view code, std::string_view message = "") {
  return {fmt::format(R"({{"error":{{"message":{},"type":"error","param":null,"code":"{}"}}}})",
                      json::quote(message), code),
          status};
}

}  // namespace ctxvc::testing
