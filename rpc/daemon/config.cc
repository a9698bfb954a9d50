#include "rpc/daemon/config.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/age.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/yaml.h"
#include "engine/prompt/search/embedding.h"
#include "engine/text/folding.h"
#include "rpc/service/service_module.h"

namespace ctxvc {
namespace {

using namespace std::chrono_literals;

Duration read_age(const yaml::Node* node) {
  if (node == nullptr || ascii_lower(node->text()) == "never") return {};
  if (node->duration() == Duration::zero()) node->refuse("give an age above zero, or `never`");
  try {
    return parse_age(node->text());
  } catch (const Error& error) {
    node->refuse(error.what());
  }
}

size_t read_memory(const yaml::Node& node, size_t mebibytes_min) {
  if (node.size_bytes() < mebibytes_min * limits::kMiB)
    node.refuse(fmt::format("give at least {}MiB, with its unit", mebibytes_min));
  return node.size_bytes();
}

std::vector<RetentionRule> read_retention(const yaml::Node& list) {
  std::vector<RetentionRule> rules;
  for (const yaml::Node& node : list.items()) {
    node.allow_keys({"prefix", "drop_idle", "trim_after"});
    const std::string& prefix = read_prefix(node);
    if (std::ranges::count(rules, prefix, &RetentionRule::prefix) > 0) {
      node.refuse("an earlier rule has the same prefix; join the two");
    }
    rules.push_back({prefix, read_age(node.find("drop_idle")), read_age(node.find("trim_after"))});
  }
  return rules;
}

// No message here quotes the URL, which may hold a password.
std::string read_postgres(const yaml::Node& node, const SettingsFile& file) {
  if (node.is_map()) {
    for (const yaml::Node& entry : node.entries()) refuse_stray_url(node, entry.key());
  }
  std::string url;
  if (!node.is_map()) {
    url = text::trimmed(node.text());
  } else if (node.allow_keys({"url_env", "url_file"}); node.entries().size() != 1) {
    node.refuse("give the URL itself, or one of url_env and url_file");
  } else {
    url = file.secret_in(node, "url").value_or("");
  }
  if (url.empty()) node.refuse("the URL is empty; give it, or set the variable or file to it");
  return url;
}

// `path` is how the address usually ends, and `keys` are those that the section has besides.
jobs::ModelSettings read_model(const yaml::Node& node, const SettingsFile& file,
                               std::string_view path, std::vector<std::string_view> keys = {}) {
  keys.insert(keys.begin(), {"url", "name", "key_env", "key_file", "timeout", "max_calls"});
  node.allow_keys(keys);
  jobs::ModelSettings model{node.at("url").text(), node.at("name").text(), file.key_in(node)};
  if (!is_web_address(model.url)) {
    node.at("url").refuse(fmt::format("give the whole address, like https://HOST/v1/{}", path));
  }
  if (model.name.empty() || model.name.size() > 256) node.at("name").refuse("give 1 to 256 bytes");
  if (const auto* timeout = node.find("timeout"))
    model.timeout = read_between(*timeout, 100ms, 5min);
  if (const auto* calls = node.find("max_calls")) {
    model.calls_max = calls->count();
    if (model.calls_max == 0 || model.calls_max > 32) calls->refuse("give from 1 to 32");
  }
  return model;
}

embeddings::Settings read_embeddings(const yaml::Node& node, const SettingsFile& file) {
  constexpr size_t kDimensionsMax = search::Embedding::kDimensionsMax;
  embeddings::Settings settings{read_model(
      node, file, "embeddings", {"query_timeout", "dimensions", "query_prompt", "passage_prompt"})};
  if (const auto* timeout = node.find("query_timeout"))
    settings.query_timeout = read_between(*timeout, 10ms, 1min);
  if (const auto* dimensions = node.find("dimensions")) {
    settings.dimensions = dimensions->count();
    if (settings.dimensions == 0 || settings.dimensions > kDimensionsMax)
      dimensions->refuse(fmt::format("give from 1 to {}", kDimensionsMax));
  }
  if (const auto* prompt = node.find("query_prompt")) settings.query_prompt = prompt->text();
  if (const auto* prompt = node.find("passage_prompt")) settings.passage_prompt = prompt->text();
  return settings;
}

}  // namespace

Config read_config(const std::string& path) {
  const SettingsFile file(path);
  const yaml::Node& root = file.root();
  std::vector<std::string_view> keys = {
      "data",      "socket",     "http",     "http_timeout",    "rpc",           "hosts",
      "tls",       "vocabulary", "cache",    "max_connections", "retention",     "model",
      "log_level", "log_format", "postgres", "embeddings",      "memory_budget", "providers"};
  for (const ServiceModule& each : service_modules())
    std::ranges::copy(each.settings_keys, std::back_inserter(keys));
  root.allow_keys(keys);

  Config config;
  if (const auto* node = root.find("data")) config.data = file.path_at(*node);
  if (const auto* node = root.find("socket")) config.socket = file.path_at(*node);
  if (const auto* node = root.find("postgres")) {
    config.postgres = read_postgres(*node, file);
  } else if (std::ranges::count(root.entries(), "postgres", &yaml::Node::key) > 0) {
    // A template may have left it blank. That must not silently start a local store.
    root.refuse("`postgres` is blank; give a URL, or remove the line");
  }
  if (const auto* node = root.find("vocabulary")) config.vocabulary = file.path_at(*node);
  if (const auto* node = root.find("http")) config.http = node->text();
  if (const auto* node = root.find("http_timeout"))
    config.http_timeout = read_between(*node, 100ms, 1h);
  if (const auto* node = root.find("rpc")) config.rpc = node->text();
  if (const auto* node = root.find("hosts")) {
    for (const yaml::Node& host : node->items()) config.hosts.push_back(ascii_lower(host.text()));
  }
  if (const auto* node = root.find("tls")) {
    node->allow_keys({"certificate", "key", "client_ca"});
    config.tls = {file.path_at(node->at("certificate")), file.path_at(node->at("key"))};
    if (const auto* authority = node->find("client_ca"))
      config.tls.client_ca = file.path_at(*authority);
  }
  if (const auto* node = root.find("cache")) config.cache_bytes = read_memory(*node, 1);
  if (const auto* node = root.find("memory_budget"))
    config.memory_budget_bytes = read_memory(*node, 128);
  if (const auto* node = root.find("max_connections")) {
    config.connections_max = node->count();
    if (config.connections_max == 0) node->refuse("give at least 1");
  }
  if (const auto* node = root.find("retention")) config.retention = read_retention(*node);
  if (const auto* node = root.find("model"))
    config.model = read_model(*node, file, "chat/completions");
  if (const auto* node = root.find("embeddings")) config.embeddings = read_embeddings(*node, file);
  if (const auto* node = root.find("providers"))
    config.providers = proxy::read_providers(*node, file);
  for (const ServiceModule& each : service_modules())
    each.read_settings(file, config.module_settings);
  if (const auto* node = root.find("log_level")) {
    constexpr std::array<std::string_view, 4> kLevels = {"debug", "info", "warning", "error"};
    config.log_level = static_cast<Logger::Level>(node->choice(kLevels));
  }
  if (const auto* node = root.find("log_format")) {
    constexpr std::array<std::string_view, 2> kFormats = {"text", "json"};
    config.log_format = static_cast<Logger::Format>(node->choice(kFormats));
  }
  return config;
}

}  // namespace ctxvc
