#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/json_view.h"

namespace ctxvc::messages {

// A JSON value that a stream sends in pieces, such as a message in deltas.
//
// Strings are joined, except those that name something, such as `role` or `id`. Objects are merged
// by member. An element of a list is merged into the one with the same `index`, and otherwise
// appended. A null changes nothing that has a value. So members that we don't know come out right.
class MergedJson {
 public:
  void merge(json::View piece) { merge(piece, /*joins=*/true); }
  // Replaces the value.
  void set(json::View value);
  // Makes this an object, and adds the member if it is missing.
  MergedJson& operator[](std::string_view key);
  void erase(std::string_view key);
  // Empty unless this is a list.
  std::span<MergedJson> elements() {
    return type_ == json::Type::kArray ? children_ : std::span<MergedJson>();
  }

  // Empty if nothing has been merged.
  std::string json() const;

 private:
  void merge(json::View piece, bool joins);
  void merge_element(json::View piece);
  std::string json_of(std::string_view key) const;

  json::Type type_ = json::Type::kAbsent;
  std::string key_;  // If it is a member.
  // A scalar as it is spelled, and a string without its quotes. So a character whose two escapes
  // come in two pieces is whole again.
  std::string spelled_;
  std::vector<MergedJson> children_;
};

}  // namespace ctxvc::messages
