#pragma once

#include <kj/exception.h>

#include "base/error.h"
#include "base/memory_budget.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::wire {

// The two enums list the same codes in the same order.
static_assert(static_cast<int>(ErrorCode::kDenied) == static_cast<int>(Failure::Code::DENIED));

inline Failure::Code to_wire(ErrorCode code) { return static_cast<Failure::Code>(code); }

inline ErrorCode from_wire(Failure::Code code) {
  return code > Failure::Code::DENIED ? ErrorCode::kFailed : static_cast<ErrorCode>(code);
}

// How a call ends whose answer the daemon has made and discarded. A write has then taken effect.
inline kj::Exception no_room_for_answer() {
  return {kj::Exception::Type::OVERLOADED, __FILE__, __LINE__, kj::str(kMemoryBudgetIsFull)};
}

inline Error no_room_error(bool only_reads) {
  if (only_reads) return {ErrorCode::kUnavailable, kMemoryBudgetIsFull};
  return {ErrorCode::kOutcomeUnknown,
          fmt::format("the answer was discarded, so if the call was a write, it has happened: {}",
                      kMemoryBudgetIsFull)};
}

}  // namespace ctxvc::wire
