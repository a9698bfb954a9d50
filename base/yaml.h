#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace ctxvc::yaml {

// A node of a YAML document that knows its own line and path. Each accessor throws kInvalid, with
// the document's name, the line and the path, if the node is not of the kind that it reads.
class Node {
 public:
  // Parses one document of at most 1 MiB, 64 levels and 200,000 nodes with its aliases expanded. A
  // duplicate key is refused. `name` is what error messages call the document.
  static Node parse(std::string_view text, const std::string& name);

  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_map() const { return kind_ == Kind::kMap; }
  bool is_list() const { return kind_ == Kind::kList; }
  size_t line() const { return line_; }
  // The node's key, if its parent is a map.
  const std::string& key() const { return key_; }

  // The entries of a map, in order. Null counts as an empty map.
  const std::vector<Node>& entries() const;
  // Null if the map has no such key, or has it with no value.
  const Node* find(std::string_view key) const;
  const Node& at(std::string_view key) const;
  // Refuses any key of the map that is not in `keys`, and suggests the closest one.
  void allow_keys(const std::vector<std::string_view>& keys) const;
  // The items of a list. Null counts as an empty list, and any other node as a list of one item.
  std::span<const Node> items() const;

  const std::string& text() const;
  bool boolean() const;
  double number() const;
  uint64_t count() const;
  Duration duration() const;
  // Reads a size such as "256MiB", "1GB" or "4096".
  uint64_t size_bytes() const;
  // The index of the node's text in `names`, ignoring letter case.
  size_t choice(std::span<const std::string_view> names) const;
  // Plain scalars are read by YAML 1.2's core schema, so `no` is a string.
  std::string to_json() const;

  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  class Builder;
  enum class Kind { kNull, kPlain, kQuoted, kList, kMap };

  Kind kind_ = Kind::kNull;
  std::shared_ptr<const std::string> document_;
  size_t line_ = 1;
  std::string path_;
  std::string key_;
  std::string text_;
  std::vector<Node> children_;
};

}  // namespace ctxvc::yaml
