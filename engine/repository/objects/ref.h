#pragma once

#include <string>
#include <string_view>

#include "base/time.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc {

inline constexpr std::string_view kMainBranch = "main";
// Retention never trims a context that has a branch or tag with this name.
inline constexpr std::string_view kKeepHistoryBranch = "keep-history";

// A time to live, which each write renews.
struct Lease {
  Duration ttl{};  // Zero means that it never expires.
  Time renewed_at;

  Time expires_at() const { return ttl == Duration::zero() ? kNever : renewed_at + ttl; }
};

enum class RefKind : uint8_t { kBranch, kTag };

// A branch or a tag.
struct Ref {
  Serial serial{};  // The ref's own serial, which tells it from an earlier ref of the same name.
  std::string name;
  RefKind kind = RefKind::kBranch;
  Serial head{};
  Lease lease;
  Time due = kNever;  // When its head next needs the scheduler.

  std::string encode() const;
  static Ref decode(Serial serial, std::string_view row);
};

}  // namespace ctxvc
