#include "messages/call/merged_json.h"

#include <algorithm>
#include <utility>

#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::messages {

using json::Type;

void MergedJson::set(json::View value) {
  type_ = Type::kAbsent;
  merge(value);
}

void MergedJson::merge(json::View piece, bool joins) {
  if (!piece || (piece.type() == Type::kNull && type_ != Type::kAbsent)) return;
  if (std::exchange(type_, piece.type()) != piece.type()) {
    spelled_.clear();
    children_.clear();
  }
  if (type_ == Type::kObject) {
    for (const auto& [key, value] : piece.members())
      (*this)[key].merge(value, !is_among(key, {"role", "id", "type", "format"}) &&
                                    // Some servers send a tool's name in parts, and some repeat it.
                                    (key != "name" || json_of(key) != value.raw()));
  } else if (type_ == Type::kArray) {
    for (const json::View each : piece.elements()) merge_element(each);
  } else if (type_ != Type::kString) {
    spelled_ = piece.raw();
  } else if (joins || spelled_.empty()) {
    spelled_ += piece.raw().substr(1, piece.raw().size() - 2);
  }
}

void MergedJson::merge_element(json::View piece) {
  // Some servers give every call the index 0, so another id or type starts another element.
  const auto agrees = [&](const MergedJson& element, std::string_view key) {
    const std::string held = element.json_of(key);
    return piece[key].text().empty() || json::View(held).text().empty() || held == piece[key].raw();
  };
  const json::View index = piece["index"];
  const auto same = std::find_if(children_.rbegin(), children_.rend(), [&](const MergedJson& it) {
    return !index || (it.json_of("index") == index.raw() && agrees(it, "id") && agrees(it, "type"));
  });
  (index && same != children_.rend() ? *same : children_.emplace_back()).merge(piece);
}

MergedJson& MergedJson::operator[](std::string_view key) {
  if (std::exchange(type_, Type::kObject) != Type::kObject) children_.clear();
  const auto found = std::ranges::find(children_, key, &MergedJson::key_);
  if (found != children_.end()) return *found;
  children_.emplace_back().key_ = key;
  return children_.back();
}

void MergedJson::erase(std::string_view key) {
  std::erase_if(children_, [&](const MergedJson& it) { return it.key_ == key; });
}

std::string MergedJson::json_of(std::string_view key) const {
  const auto found = std::ranges::find(children_, key, &MergedJson::key_);
  return found != children_.end() ? found->json() : "";
}

std::string MergedJson::json() const {
  if (type_ == Type::kString) return '"' + spelled_ + '"';
  if (type_ == Type::kArray) {
    json::Array array;
    for (const MergedJson& each : children_) array.add(json::Raw{each.json()});
    return array.json();
  }
  if (type_ != Type::kObject) return type_ == Type::kAbsent ? "" : spelled_;
  json::Object object;
  for (const MergedJson& each : children_) object.add_if_any(each.key_, json::Raw{each.json()});
  return object.json();
}

}  // namespace ctxvc::messages
