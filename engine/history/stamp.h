#pragma once

#include "engine/history/header.h"

// A failover can undo saves that a daemon has read, and later saves then reuse their serials. The
// header's two counts carry enough more that the new history is never taken for the old one grown.
namespace ctxvc {

inline constexpr int kNonceBits = 24;

inline uint64_t save_count(const Header& header) { return header.saves >> kNonceBits; }

// The server's `life` makes the first save after a failover look like a rewrite. One save can
// precede the news of that, and `nonce` tells it from the undone save with the same count.
inline void stamp(Header& header, bool rewrites, uint32_t life, uint64_t nonce) {
  header.saves = (save_count(header) + 1) << kNonceBits | nonce % (1U << kNonceBits);
  header.rewrites = uint64_t{life} << 32 | static_cast<uint32_t>(header.rewrites + rewrites);
}

}  // namespace ctxvc
