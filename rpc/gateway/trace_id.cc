#include "rpc/gateway/trace_id.h"

#include <algorithm>

#include "base/text.h"

namespace ctxvc {
namespace {

constexpr std::string_view kTraceparent = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
constexpr std::string_view kBare = "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx";
constexpr std::string_view kUuid = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

bool fits(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char c, char wanted) {
    return wanted == 'x' ? (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f') : c == wanted;
  });
}

bool is_zero(std::string_view hex) { return hex.find_first_not_of('0') == std::string_view::npos; }

}  // namespace

TraceId TraceId::from_traceparent(std::string_view header) {
  const std::string_view known = header.substr(0, kTraceparent.size());
  if (!fits(known, kTraceparent) || known.starts_with("ff")) return {};
  // Versions after 00 may add fields.
  if (header != known && (known.starts_with("00") || header[known.size()] != '-')) return {};
  const std::string_view trace = known.substr(3, 32);
  const std::string_view parent = known.substr(36, 16);
  return is_zero(trace) || is_zero(parent) ? TraceId() : TraceId(std::string(trace));
}

TraceId TraceId::from_text(std::string_view text) {
  if (text.size() > kUuid.size()) return from_traceparent(text);
  std::string hex = ascii_lower(text);
  if (fits(hex, kUuid)) std::erase(hex, '-');
  return fits(hex, kBare) && !is_zero(hex) ? TraceId(std::move(hex)) : TraceId();
}

}  // namespace ctxvc
