#include "engine/text/redaction/earlier_cuts.h"

#include <algorithm>
#include <map>

#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::privacy {
namespace {

// The texts between the cuts. In JSON within a string, a number that is cut gains quotes, so those
// count as part of the cut.
std::vector<std::string_view> parts_around_cuts(std::string_view stored) {
  std::vector<std::string_view> parts;
  for (size_t at = 0; (at = stored.find(kForgotten)) != stored.npos;) {
    std::string_view before = stored.substr(0, at);
    if (before.ends_with('"'))
      before = before.substr(0, before.substr(0, at - 1).find_last_not_of('\\') + 1);
    parts.push_back(before);
    stored.remove_prefix(at + kForgotten.size());
    if (const size_t quote = stored.find_first_not_of('\\');
        quote != stored.npos && stored[quote] == '"')
      stored.remove_prefix(quote + 1);
  }
  parts.push_back(stored);
  return parts;
}

bool is_cut_from(std::string_view stored, std::string_view text) {
  const std::vector<std::string_view> parts = parts_around_cuts(stored);
  if (parts.size() == 1 || !text.starts_with(parts.front())) return false;
  text.remove_prefix(parts.front().size());
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    const size_t at = text.find(parts[i]);
    if (at == text.npos) return false;
    text.remove_prefix(at + parts[i].size());
  }
  return text.size() > parts.back().size() && text.ends_with(parts.back());
}

std::string object_with_earlier_cuts(json::View stored, json::View given) {
  const std::vector<json::Member> members = given.members();
  std::map<std::string, json::View> unused;
  for (const auto& [key, value] : stored.members()) unused[key] = value;
  std::vector<std::string> cut_keys;
  for (const auto& [key, value] : unused) {
    if (count_cuts(key) > 0 && !given[key]) cut_keys.push_back(key);
  }
  json::Object result;
  for (const json::Member& member : members) {
    std::string key = member.key;
    const auto cut = std::ranges::find_if(cut_keys, [&](const std::string& it) {
      return !unused.contains(member.key) && is_cut_from(it, member.key);
    });
    if (cut != cut_keys.end()) {
      key = *cut;
      cut_keys.erase(cut);
    }
    const auto old = unused.find(key);
    result.add(key, json::Raw{with_earlier_cuts(old != unused.end() ? old->second : json::View(),
                                                member.value)});
  }
  return result.json();
}

}  // namespace

size_t count_cuts(std::string_view text) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(kForgotten, at)) != text.npos; ++at) ++count;
  return count;
}

std::string with_cuts_between_same_words(std::string_view stored, std::span<const size_t> lengths,
                                         std::string given) {
  constexpr size_t kSideBytesMax = 24;
  constexpr size_t kBothSidesBytesMin = 8;
  // A side ends at a digit, because dates and counts are what changes.
  constexpr std::string_view kDigits = "0123456789";
  if (count_cuts(stored) != lengths.size()) return given;
  for (const size_t length : lengths) {
    const size_t cut = stored.find(kForgotten);
    std::string_view before = stored.substr(0, cut).substr(cut - std::min(cut, kSideBytesMax));
    before.remove_prefix(before.find_last_of(kDigits) + 1);
    stored.remove_prefix(cut + kForgotten.size());
    std::string_view after = stored.substr(
        0, std::min({kSideBytesMax / 4, stored.find(kForgotten), stored.find_first_of(kDigits)}));
    // What follows the string depends on its place in a list.
    if (const size_t quote = after.find('"'); quote != after.npos)
      after = after.substr(0, quote + 1);
    if (before.empty() || before.size() + after.size() < kBothSidesBytesMin) continue;
    for (size_t at = 0; (at = given.find(before, at)) != given.npos;) {
      at += before.size();
      if (at + length <= given.size() && given.compare(at + length, after.size(), after) == 0 &&
          given.compare(at, kForgotten.size(), kForgotten) != 0)
        given.replace(at, length, kForgotten);
    }
  }
  return given;
}

std::string with_earlier_cuts(json::View stored, json::View given) {
  if (stored.raw().find(kForgotten) == std::string_view::npos) return std::string(given.raw());
  if (stored.is_object() && given.is_object()) return object_with_earlier_cuts(stored, given);
  if (stored.is_array() && given.is_array()) {
    const std::vector<json::View> old = stored.elements();
    json::Array result;
    for (size_t i = 0; const json::View each : given.elements()) {
      result.add(json::Raw{with_earlier_cuts(i < old.size() ? old[i] : json::View(), each)});
      ++i;
    }
    return result.json();
  }
  const bool is_scalar = given.is_string() || given.type() == json::Type::kNumber;
  const bool was_cut =
      stored.is_string() && is_scalar &&
      is_cut_from(stored.text(), given.is_string() ? given.text() : std::string(given.raw()));
  return std::string(was_cut ? stored.raw() : given.raw());
}

}  // namespace ctxvc::privacy
