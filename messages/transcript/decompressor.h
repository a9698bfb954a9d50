#pragma once

#include <istream>
#include <memory>
#include <streambuf>
#include <string>

namespace ctxvc::transcript {

// The bytes of a stream, decompressed if they start as gzip or zstd does. Throws kInvalid for a zip
// archive, which holds several files.
class Decompressor final : public std::streambuf {
 public:
  explicit Decompressor(std::istream& input);
  ~Decompressor() override;

  uint64_t bytes_read() const { return bytes_read_; }
  // Why the bytes ended early, if they did.
  const std::string& fault() const { return fault_; }

  class Codec;

 private:
  int_type underflow() override;
  bool refill();

  std::istream& input_;
  uint64_t bytes_read_ = 0;
  std::string raw_;
  std::string_view unread_;
  std::string plain_;
  std::unique_ptr<Codec> codec_;  // Null if the input is not compressed.
  std::string fault_;
};

}  // namespace ctxvc::transcript
