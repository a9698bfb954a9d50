#pragma once

#include <kj/exception.h>

#include <optional>

#include "base/error.h"

namespace ctxvc {

// Runs `work`, and returns what it throws as the error that a caller should be told.
template <typename Work>
std::optional<Error> attempt(Work&& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const kj::Exception& error) {
    return Error(ErrorCode::kInvalid,
                 fmt::format("the request is malformed: {}", error.getDescription().cStr()));
  } catch (const std::exception& error) {
    return Error(ErrorCode::kFailed, fmt::format("internal error: {}", error.what()));
  }
}

}  // namespace ctxvc
