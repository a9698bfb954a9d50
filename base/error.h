#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace ctxvc {

// Failures, sorted by what the caller should do. Conflicts are not here: they are results.
enum class ErrorCode {
  kFailed,          // Give up: the fault is in ctxvc or in the system.
  kInvalid,         // Correct the input. Nothing was changed.
  kNotFound,        // No such context, revision or key. Nothing was changed.
  kUnavailable,     // Try again later. Nothing was changed.
  kOutcomeUnknown,  // The write may have happened. Retry with the same request id to find out.
  kDamaged,         // Stored bytes are not what was written. Call the operator.
  kDenied,          // The caller's token doesn't allow it. Nothing was changed.
};

// The message says what is wrong, where, and how to fix it. It may quote the caller's input, so it
// goes back to the caller and never into a log.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorCode::kInvalid, format, std::forward<Args>(args)...);
}

}  // namespace ctxvc
