#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fixed_bytes.h"
#include "base/time.h"

// Writes the primitive types of docs/format.md. Each value has exactly one encoding.
namespace ctxvc {

class Encoder {
 public:
  Encoder& number(uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_ += static_cast<char>(value | 0x80);
    out_ += static_cast<char>(value);
    return *this;
  }
  Encoder& integer(int64_t value) {
    return number(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
  }
  // Big-endian, so that keys sort as their numbers do.
  Encoder& fixed(uint64_t value) {
    for (int shift = 56; shift >= 0; shift -= 8) out_ += static_cast<char>(value >> shift);
    return *this;
  }
  Encoder& real(double value) { return fixed(std::bit_cast<uint64_t>(value)); }
  Encoder& duration(Duration value) { return integer(value.count()); }
  Encoder& time(Time value) { return duration(value.time_since_epoch()); }
  Encoder& bytes(std::string_view value) {
    out_ += value;
    return *this;
  }
  Encoder& text(std::string_view value) { return number(value.size()).bytes(value); }

  size_t size() const { return out_.size(); }
  std::string take() { return std::move(out_); }

 private:
  std::string out_;
};

// Throws kDamaged on input that no Encoder wrote.
class Decoder {
 public:
  explicit Decoder(std::string_view input) : rest_(input) {}

  uint64_t number() {
    if (!rest_.empty() && (rest_[0] & 0x80) == 0) return static_cast<uint8_t>(bytes(1)[0]);
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(bytes(1)[0]);
      value |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return value;
    }
    malformed();
  }
  int64_t integer() {
    const uint64_t value = number();
    return static_cast<int64_t>(value >> 1 ^ -(value & 1));
  }
  uint64_t fixed() {
    uint64_t value = 0;
    for (const char byte : bytes(8)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }
  double real() { return std::bit_cast<double>(fixed()); }
  Duration duration() { return Duration(integer()); }
  Time time() { return Time(duration()); }
  std::string_view bytes(size_t size) {
    if (size > rest_.size()) malformed();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::string_view text() { return bytes(number()); }
  std::string_view rest() { return bytes(rest_.size()); }

  template <typename Fixed>
  Fixed id() {
    Fixed id;
    bytes(id.bytes.size()).copy(id.bytes.data(), id.bytes.size());
    return id;
  }
  template <typename Enum>
  Enum choice(Enum last) {
    const uint64_t value = number();
    if (value > raw(last)) malformed();
    return static_cast<Enum>(value);
  }
  // Reads the length of a list. Each element takes at least a byte, so a length that exceeds the
  // remaining input is malformed.
  size_t count() {
    const uint64_t count = number();
    if (count > rest_.size()) malformed();
    return count;
  }

  bool done() const { return rest_.empty(); }

  [[noreturn]] static void malformed() {
    fail(ErrorCode::kDamaged, "a stored record is malformed; run `verify`");
  }

 private:
  std::string_view rest_;
};

}  // namespace ctxvc
