#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

namespace ctxvc {

template <size_t kSize, typename Tag>
struct FixedBytes {
  std::array<char, kSize> bytes{};

  std::string_view view() const { return {bytes.data(), kSize}; }
  std::string hex() const { return to_hex(view()); }
  auto operator<=>(const FixedBytes&) const = default;
};

using Digest = FixedBytes<32, struct DigestTag>;
using Salt = FixedBytes<16, struct SaltTag>;

// The numeric value of an enum.
template <typename Id>
constexpr uint64_t raw(Id id) {
  return static_cast<uint64_t>(id);
}

}  // namespace ctxvc
