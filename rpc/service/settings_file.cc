#include "rpc/service/settings_file.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/database_url.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/text/folding.h"

namespace ctxvc {

namespace {

std::pair<std::string, std::string> read_header(const yaml::Node& node, const SettingsFile& file) {
  std::string value;
  if (node.is_map()) {
    node.allow_keys({"scheme", "key_env", "key_file"});
    value = file.key_in(node);
    if (value.empty()) node.refuse("give key_env or key_file");
    if (const yaml::Node* scheme = node.find("scheme")) value = scheme->text() + ' ' + value;
  } else {
    value = node.text();
  }
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (node.key().empty() || node.key().find_first_of(" :") != std::string::npos ||
      !std::ranges::all_of(node.key() + value, is_printable)) {
    node.refuse("a header is one word for its name, and one line of ASCII for its value");
  }
  return {node.key(), std::move(value)};
}

}  // namespace

std::string read_small_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(limits::kMiB + 1, '\0');  // Enough for the parser to see that it is too long.
  text.resize(file.read(text.data(), text.size()).gcount());
  if (!file.eof() && text.empty()) {
    const char* reason = std::strerror(errno);
    refuse("can't read {}: {}", in_quotes(path), reason);
  }
  return text;
}

std::string SettingsFile::path_at(const yaml::Node& node) const {
  refuse_stray_url(node, node.text());
  if (node.text().starts_with('~')) node.refuse("`~` is not expanded here; write the whole path");
  return (std::filesystem::path(path_).parent_path() / node.text()).string();
}

std::optional<std::string> SettingsFile::secret_in(const yaml::Node& map,
                                                   const std::string& name) const {
  const yaml::Node* variable = map.find(name + "_env");
  const yaml::Node* file = map.find(name + "_file");
  if (variable != nullptr && file != nullptr)
    map.refuse(fmt::format("give {0}_env or {0}_file, not both", name));
  if (variable != nullptr) {
    const char* value = std::getenv(variable->text().c_str());
    return std::string(text::trimmed(value != nullptr ? value : ""));
  }
  if (file == nullptr) return std::nullopt;
  const std::string path = path_at(*file);
  if (!std::ifstream(path)) map.refuse(fmt::format("can't read the file that {}_file names", name));
  return std::string(text::trimmed(without_bom(read_small_file(path))));
}

std::string SettingsFile::key_in(const yaml::Node& map) const {
  const std::optional<std::string> key = secret_in(map, "key");
  if (key &&
      (key->empty() || !std::ranges::all_of(*key, [](char c) { return c > ' ' && c <= '~'; }))) {
    map.refuse(map.find("key_env") != nullptr
                   ? "the variable that key_env names must be set to the key, as one word"
                   : "the file that key_file names must hold the key alone, as one word");
  }
  return key.value_or("");
}

std::vector<std::pair<std::string, std::string>> SettingsFile::headers_in(
    const yaml::Node& map) const {
  std::vector<std::pair<std::string, std::string>> headers;
  if (const yaml::Node* given = map.find("headers")) {
    for (const yaml::Node& each : given->entries()) headers.push_back(read_header(each, *this));
  }
  return headers;
}

Duration read_between(const yaml::Node& node, Duration least, Duration most) {
  if (node.duration() < least || node.duration() > most)
    node.refuse(fmt::format("give from {} to {}", format_duration(least), format_duration(most)));
  return node.duration();
}

const std::string& checked_prefix(const std::string& prefix, const yaml::Node& place) {
  if (prefix.find('*') != std::string::npos) {
    place.refuse("a prefix is not a pattern; write whole segments, with no `*`");
  }
  return prefix;
}

const std::string& read_prefix(const yaml::Node& map) {
  return checked_prefix(map.at("prefix").text(), map);
}

bool is_web_address(const std::string& text) {
  const std::string url = ascii_lower(text);
  return url.starts_with("http://") || url.starts_with("https://");
}

void refuse_stray_url(const yaml::Node& place, std::string_view text) {
  if (is_database_url(text)) place.refuse("a database's URL goes straight after `postgres: `");
}

}  // namespace ctxvc
