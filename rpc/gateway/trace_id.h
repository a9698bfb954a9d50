#pragma once

#include <string>
#include <string_view>

namespace ctxvc {

// A W3C trace id, or none. It is the only text that a caller can put into the log, so it is always
// exactly 32 hex digits.
class TraceId {
 public:
  TraceId() = default;

  // From a `traceparent` header. None if that is malformed.
  static TraceId from_traceparent(std::string_view header);
  // From a `traceparent` header, 32 hex digits or a UUID. None for any other text.
  static TraceId from_text(std::string_view text);

  bool empty() const { return hex_.empty(); }
  const std::string& hex() const { return hex_; }

 private:
  explicit TraceId(std::string hex) : hex_(std::move(hex)) {}

  std::string hex_;
};

}  // namespace ctxvc
