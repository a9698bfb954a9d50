#include "rpc/proxy/provider.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "engine/repository/catalog/access_tokens.h"

namespace ctxvc::proxy {
namespace {

Provider read_provider(const yaml::Node& node, const SettingsFile& file) {
  using namespace std::chrono_literals;
  const auto is_plain = [](char it) { return absl::ascii_isalnum(it) || it == '-' || it == '_'; };
  if (node.key().empty() || !std::ranges::all_of(node.key(), is_plain))
    node.refuse("a provider's name is part of a URL; use only letters, digits, `-` and `_`");
  node.allow_keys({"url", "key_env", "key_file", "headers", "timeout"});
  Provider provider{.url = node.at("url").text(), .headers = file.headers_in(node)};
  if (!is_web_address(provider.url) || provider.url.find_first_of("?#@ ") != std::string::npos)
    node.at("url").refuse("give the base URL alone, like https://api.openai.com/v1");
  provider.url.erase(provider.url.find_last_not_of('/') + 1);
  if (const auto* timeout = node.find("timeout"))
    provider.timeout = read_between(*timeout, 100ms, 1h);

  const std::optional<std::string> key = file.secret_in(node, "key");
  if (key && (key->empty() || key->starts_with(kTokenPrefix))) {
    provider.key_problem =
        fmt::format("the provider {} has no key: the {} {}", in_quotes(node.key()),
                    node.find("key_env") != nullptr ? "variable that its key_env names"
                                                    : "file that its key_file names",
                    key->empty() ? "was empty when the daemon started" : "holds a ctxvc token");
  } else {
    provider.key = file.key_in(node);
  }
  return provider;
}

}  // namespace

std::string Provider::url_of(std::string_view path, std::string_view query) const {
  if (url.ends_with("/v1") && path.starts_with("/v1/")) path.remove_prefix(3);
  return fmt::format("{}{}{}{}", url, path, query.empty() ? "" : "?", query);
}

void Provider::require_key() const {
  if (!key_problem.empty())
    fail(ErrorCode::kFailed, "{}; set it, and restart the daemon", key_problem);
}

void Provider::authorise(Headers& request, messages::Format api, bool adds_key) const {
  if (adds_key) require_key();
  if (adds_key && !key.empty()) {
    api == messages::Format::kAnthropic ? request.emplace_back("x-api-key", key)
                                        : request.emplace_back("authorization", "Bearer " + key);
  }
  for (const Headers::value_type& own : headers) {
    std::erase_if(request, [&](const auto& it) { return it.first == ascii_lower(own.first); });
    request.push_back(own);
  }
}

std::vector<std::string> Provider::secrets() const {
  std::vector<std::string> all = {key};
  for (const auto& [name, value] : headers) {
    const std::string lower = ascii_lower(name);
    if (lower.ends_with("key") || lower.ends_with("token") || lower.ends_with("authorization"))
      all.push_back(value.substr(value.rfind(' ') + 1));
  }
  return all;
}

Providers read_providers(const yaml::Node& map, const SettingsFile& file) {
  Providers providers;
  for (const yaml::Node& each : map.entries()) providers[each.key()] = read_provider(each, file);
  return providers;
}

const Providers::value_type& find_provider(const Providers& providers, std::string_view name) {
  if (name.empty() && providers.size() == 1) return *providers.begin();
  if (const auto found = providers.find(name); found != providers.end()) return *found;
  if (providers.empty()) {
    fail(ErrorCode::kNotFound,
         "the daemon has no provider; add a line like \"providers: {{main: {{url: "
         "https://api.openai.com/v1, "
         "key_env: OPENAI_API_KEY}}}}\" to its configuration, by default "
         "~/.config/ctxvc/config.yaml, and restart it");
  }
  std::vector<std::string_view> names;
  for (const auto& [each, provider] : providers) names.push_back(each);
  fail(ErrorCode::kNotFound, "{}; {}",
       name.empty() ? "name a `provider`" : "there is no provider " + in_quotes(name),
       suggest(name, names));
}

std::string without_secrets(std::string text, const std::vector<std::string>& secrets) {
  // A shorter key is a placeholder for a local server, and may well be a word.
  constexpr size_t kSecretBytesMin = 12;
  for (const std::string& secret : secrets) {
    if (secret.size() >= kSecretBytesMin && text.find(secret) != std::string::npos)
      absl::StrReplaceAll({{secret, "[key]"}}, &text);
  }
  return text;
}

}  // namespace ctxvc::proxy
