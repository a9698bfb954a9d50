#include "engine/text/simd/ascii.h"

#include <absl/strings/ascii.h>

#include <array>
#include <utility>

// Highway includes this file again for each instruction set. So it has a folder, and with that a
// unit of compilation, to itself.
#define HWY_TARGET_INCLUDE "engine/text/simd/ascii.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ctxvc::text::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

const int8_t* lanes_at(const char* bytes) { return reinterpret_cast<const int8_t*>(bytes); }

// It stops at the first vector that has another byte than ASCII, which is negative as a lane.
size_t append_vectors(std::string_view text, std::string& out) {
  const hn::ScalableTag<int8_t> bytes;
  const size_t lanes = hn::Lanes(bytes);
  std::array<int8_t, 1024 + HWY_MAX_BYTES> buffer;  // NOLINT: it is written before it is read.
  size_t at = 0;
  size_t filled = 0;
  for (; at + lanes <= text.size(); at += lanes) {
    const auto some = hn::LoadU(bytes, lanes_at(&text[at]));
    const auto is_within = [&](int8_t first, int8_t last) HWY_ATTR {
      return hn::And(hn::Gt(some, hn::Set(bytes, first - 1)),
                     hn::Lt(some, hn::Set(bytes, last + 1)));
    };
    if (!hn::AllFalse(bytes, hn::Lt(some, hn::Zero(bytes)))) break;
    const auto lower =
        hn::Add(some, hn::IfThenElseZero(is_within('A', 'Z'), hn::Set(bytes, 'a' - 'A')));
    const auto is_space = hn::Or(is_within('\t', '\r'), hn::Eq(some, hn::Set(bytes, ' ')));
    filled += hn::CompressStore(lower, hn::Not(is_space), bytes, &buffer[filled]);
    if (filled > buffer.size() - HWY_MAX_BYTES)
      out.append(reinterpret_cast<const char*>(buffer.data()), std::exchange(filled, 0));
  }
  out.append(reinterpret_cast<const char*>(buffer.data()), filled);
  return at;
}

// The place of the first of the bytes, or else the start of what is left after the vectors.
size_t skip_vectors(std::string_view text, std::string_view few, size_t at) {
  const hn::ScalableTag<int8_t> bytes;
  for (; at + hn::Lanes(bytes) <= text.size(); at += hn::Lanes(bytes)) {
    const auto some = hn::LoadU(bytes, lanes_at(&text[at]));
    auto found = hn::FirstN(bytes, 0);
    for (const char each : few) found = hn::Or(found, hn::Eq(some, hn::Set(bytes, each)));
    if (const intptr_t first = hn::FindFirstTrue(bytes, found); first >= 0) return at + first;
  }
  return at;
}

}  // namespace
}  // namespace ctxvc::text::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ctxvc::text {

HWY_EXPORT(append_vectors);
HWY_EXPORT(skip_vectors);

size_t append_ascii_unspaced(std::string_view text, std::string& out) {
  size_t at = HWY_DYNAMIC_DISPATCH(append_vectors)(text, out);
  for (; at < text.size() && absl::ascii_isascii(text[at]); ++at) {
    if (!absl::ascii_isspace(text[at])) out += absl::ascii_tolower(text[at]);
  }
  return at;
}

size_t find_any_of(std::string_view text, std::string_view few, size_t from) {
  return text.find_first_of(few, HWY_DYNAMIC_DISPATCH(skip_vectors)(text, few, from));
}

}  // namespace ctxvc::text
#endif
