#pragma once

#include "base/yaml.h"

namespace ctxvc {

// Reads up to 1 MiB plus one byte, so that the caller can detect a longer file. Throws kInvalid.
std::string read_small_file(const std::string& path);

// The daemon's configuration file, with the readers that several of its sections need. Each throws
// kInvalid with the line of the mistake, and none quotes a secret.
class SettingsFile {
 public:
  explicit SettingsFile(std::string path)
      : path_(std::move(path)), root_(yaml::Node::parse(read_small_file(path_), path_)) {}

  const yaml::Node& root() const { return root_; }

  // A relative path is relative to the configuration file's folder.
  std::string path_at(const yaml::Node& node) const;
  // Reads a secret from the variable or file that the map's `NAME_env` or `NAME_file` names, and
  // trims it. Empty if the map has neither.
  std::optional<std::string> secret_in(const yaml::Node& map, const std::string& name) const;
  // `secret_in` for `key_env` or `key_file`. The key must be one word. Empty if the map has
  // neither.
  std::string key_in(const yaml::Node& map) const;
  // The map's `headers`, if it has any.
  std::vector<std::pair<std::string, std::string>> headers_in(const yaml::Node& map) const;

 private:
  std::string path_;
  yaml::Node root_;
};

Duration read_between(const yaml::Node& node, Duration least, Duration most);
const std::string& checked_prefix(const std::string& prefix, const yaml::Node& place);
// The map's `prefix`.
const std::string& read_prefix(const yaml::Node& map);
bool is_web_address(const std::string& text);
// Refuses a database URL that is in the wrong place, so that no later message quotes its password.
void refuse_stray_url(const yaml::Node& place, std::string_view text);

}  // namespace ctxvc
