#pragma once

// `./dev lint` includes this before each file. Cap'n Proto 0.9 relies on C++20 to reverse these
// comparisons, which Clang no longer does for a class that also defines `!=`.
#include <kj/string.h>

namespace capnp {
inline bool operator==(const char* a, const kj::StringPtr& b) { return b == a; }
inline bool operator!=(const char* a, const kj::StringPtr& b) { return b != a; }
}  // namespace capnp
