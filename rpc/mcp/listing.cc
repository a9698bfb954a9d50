#include "rpc/mcp/listing.h"

#include "base/error.h"
#include "base/json_view.h"
#include "base/text.h"
#include "base/time.h"

namespace ctxvc::mcp {

Cursor Cursor::read(std::string_view tool, std::string_view text) {
  if (text.empty()) return {};
  const size_t first = text.find('.');
  const size_t second = text.find('.', first + 1);
  if (second != std::string_view::npos && text.substr(0, first) == tool) {
    if (auto after = from_hex(text.substr(first + 1, second - first - 1))) {
      return {std::string(text.substr(second + 1)), std::move(*after)};
    }
  }
  refuse("{} is not a cursor of this call; copy it from the last reply, or leave it out",
         in_quotes(text));
}

std::string Cursor::write(std::string_view tool) const {
  return fmt::format("{}.{}.{}", tool, to_hex(after), page);
}

Object& put_continuation(Object& reply, std::string_view cursor) {
  reply.add("partial", !cursor.empty());
  if (cursor.empty()) return reply;
  return reply.add_if_any("cursor", cursor)
      .add_if_any("note", "This reply is partial. Repeat the call with this `cursor` for more.");
}

bool Listing::add(std::string_view position, const Object& entry) {
  std::string json = entry.json();
  bytes_ += json.size();
  full_ = full_ || entries_.size() == limit_ || (!entries_.empty() && bytes_ > kReplyBytes);
  if (full_) return false;
  entries_.push_back(std::move(json));
  cursor_.after = position;
  return true;
}

Object& Listing::finish(Object& reply, std::string_view list, const Cursor& next) const {
  reply.add(list, json::Array::of_raw(entries_));
  if (full_) return put_continuation(reply, cursor_.write(tool_));
  return put_continuation(reply, next.page.empty() ? "" : next.write(tool_));
}

std::string text_of_value(std::string_view json) {
  const json::View value(json);
  return value.is_string() ? value.text() : std::string(json);
}

void put_value(Object& entry, std::string_view name, std::string_view json) {
  const std::string text = text_of_value(json);
  if (text.size() <= kListedValueBytesMax) return void(entry.add(name, json::Raw{json}));
  const std::string_view start = utf8_prefix(text, kListedValueBytesMax);
  entry.add_if_any(name, start)
      .add_if_any(fmt::format("{}_cut", name),
                  fmt::format("This is only the first {} of {} bytes.", start.size(), text.size()));
}

std::string shortened(std::string_view text) {
  constexpr size_t kBytesMax = 400;
  const std::string start(utf8_prefix(text, kBytesMax));
  return start.size() < text.size() ? start + "…" : start;
}

std::string time_text(int64_t microseconds) {
  return microseconds == 0 ? "" : format_time(Time(Duration(microseconds)));
}

void put_keys(Object& entry, std::string_view name, const std::vector<std::string_view>& keys) {
  constexpr size_t kKeysMax = 20;
  std::vector<std::string> quoted;
  for (size_t i = 0; i < std::min(keys.size(), kKeysMax); ++i) {
    quoted.push_back(json::quote(shortened(keys[i])));
  }
  entry.add(name, json::Array::of_raw(quoted));
  if (keys.size() > kKeysMax) {
    entry.add_if_any(fmt::format("{}_cut", name),
                     fmt::format("These are only the first {}.", kKeysMax));
  }
}

}  // namespace ctxvc::mcp
