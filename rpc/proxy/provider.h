#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "messages/format.h"
#include "rpc/service/settings_file.h"

namespace ctxvc::proxy {

// Names are in lower case, unless the configuration gives them.
using Headers = std::vector<std::pair<std::string, std::string>>;

// A service of models that the configuration names. The daemon calls no other for a caller.
struct Provider {
  std::string url;  // With no slash at its end.
  std::string key;  // Empty if it needs none, or if callers bring their own.
  // Why the key that the configuration names is missing. The daemon starts even so, because any
  // command may start the default store's, from a shell that lacks the variable.
  std::string key_problem;
  Headers headers;
  Duration timeout = std::chrono::minutes(10);  // The longest that it may send nothing.

  // `path` starts with a slash. SDKs differ in whether it or the base URL has `/v1`.
  std::string url_of(std::string_view path, std::string_view query) const;
  // Throws kFailed if there is a `key_problem`.
  void require_key() const;
  // Adds the configured headers and, if `adds_key`, the key. Throws kFailed if that is missing.
  void authorise(Headers& request, messages::Format api, bool adds_key) const;
  // The key and the values of the configured headers, which no answer may repeat.
  std::vector<std::string> secrets() const;
};

using Providers = std::map<std::string, Provider, std::less<>>;

// Reads `providers`. Throws kInvalid with the line of a mistake.
Providers read_providers(const yaml::Node& map, const SettingsFile& file);
// An empty name means the only one. Throws kNotFound, with the names that there are.
const Providers::value_type& find_provider(const Providers& providers, std::string_view name);

// Some providers quote a key in the error with which they refuse it.
std::string without_secrets(std::string text, const std::vector<std::string>& secrets);

}  // namespace ctxvc::proxy
