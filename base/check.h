#pragma once

// States what the code itself must guarantee, whatever a caller sends or a disk returns. It stays
// on in releases: a process whose own invariant is broken aborts before it can write anything
// wrong. Bad input and damaged rows are errors instead; see base/error.h.
#define CHECK(condition) \
  ((condition) ? void() : ::ctxvc::check_failed(#condition, __FILE__, __LINE__))

namespace ctxvc {

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

}  // namespace ctxvc
