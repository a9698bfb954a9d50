#pragma once

#include <string_view>

#include "messages/format.h"
#include "rpc/http/channel.h"

// What the server must know of a request to the proxy before it is routed. It comes from a
// provider's SDK, which has its own places for a key and its own shape of error.
namespace ctxvc::http {

inline constexpr std::string_view kProxyPath = "/proxy/";

inline bool is_proxied(const Channel& channel) { return channel.path().starts_with(kProxyPath); }

// Where the API calls a model, after its version.
inline std::string_view path_of(messages::Format api) {
  if (api == messages::Format::kAnthropic) return "/messages";
  return api == messages::Format::kResponses ? "/responses" : "/chat/completions";
}

inline messages::Format api_of(const Channel& channel) {
  using enum messages::Format;
  for (const messages::Format api : {kOpenai, kResponses, kAnthropic}) {
    if (channel.path().ends_with(path_of(api))) return api;
  }
  const bool is_anthropic =
      channel.path().ends_with("/count_tokens") || !channel.header("anthropic-version").empty();
  return is_anthropic ? kAnthropic : kOpenai;
}

}  // namespace ctxvc::http
