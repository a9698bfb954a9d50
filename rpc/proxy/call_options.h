#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_view.h"
#include "rpc/http/exchange.h"
#include "rpc/proxy/provider.h"

namespace ctxvc::proxy {

// What a request's path and headers ask of the proxy.
struct CallOptions {
  std::string provider;
  std::string path;  // The provider's.
  messages::Format api = messages::Format::kOpenai;
  bool is_recorded = false;

  // From the `Ctxvc-` headers.
  std::string context;
  std::string branch;
  std::string inherit;
  std::string recall_from;
  std::optional<uint64_t> budget;
  std::vector<std::string> subjects;

  Headers passed_on;
  // The caller's own credentials for the provider, which are among `passed_on`.
  std::vector<std::string> own_secrets;

  // Throws kNotFound for a path that the proxy doesn't serve, and kInvalid for a bad header.
  static CallOptions of(const http::Exchange& exchange);
};

// What a replay must send as the call did, such as the version of the API, as members of an object.
std::string replayed_members(const Headers& headers, std::string_view query);
// Adds those of a call's record to a replay's headers, and returns its query.
std::string add_replayed(json::View call, Headers& headers);

// Whether a header of the provider's answer goes on to the caller.
bool is_returned(const Headers::value_type& header);

}  // namespace ctxvc::proxy
