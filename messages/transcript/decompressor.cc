#include "messages/transcript/decompressor.h"

#include <zlib.h>
#include <zstd.h>

#include <optional>
#include <utility>

#include "base/error.h"

namespace ctxvc::transcript {

class Decompressor::Codec {
 public:
  virtual ~Codec() = default;
  // Takes from the front of `in`, and returns how much it wrote to `out`. Empty if `in` is damaged.
  virtual std::optional<size_t> run(std::string_view& in, std::string& out) = 0;

  bool is_at_an_end = false;  // Of one of the frames that a file is made of.
};

namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;

class Gzip final : public Decompressor::Codec {
 public:
  Gzip() { inflateInit2(&stream_, MAX_WBITS + 16); }
  ~Gzip() override { inflateEnd(&stream_); }

  std::optional<size_t> run(std::string_view& in, std::string& out) override {
    if (is_at_an_end && in.empty()) return 0;
    if (is_at_an_end) inflateReset(&stream_);
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) return std::nullopt;
    is_at_an_end = result == Z_STREAM_END;
    in.remove_prefix(in.size() - stream_.avail_in);
    return out.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

class Zstd final : public Decompressor::Codec {
 public:
  ~Zstd() override { ZSTD_freeDCtx(context_); }

  std::optional<size_t> run(std::string_view& in, std::string& out) override {
    if (is_at_an_end && in.empty()) return 0;
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(context_, &to, &from);
    if (ZSTD_isError(result) != 0) return std::nullopt;
    is_at_an_end = result == 0;
    in.remove_prefix(from.pos);
    return to.pos;
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

}  // namespace

Decompressor::Decompressor(std::istream& input) : input_(input), raw_(kBufferBytes, '\0') {
  refill();
  if (unread_.starts_with("PK\3\4"))
    refuse("this is a zip archive; unpack it, and import its conversations.json");
  if (unread_.starts_with("\xFD"
                          "7zXZ") ||
      unread_.starts_with("BZh"))
    refuse("this is compressed with xz or bzip2; unpack it, or use gzip or zstd");
  if (unread_.starts_with("\x1F\x8B")) codec_ = std::make_unique<Gzip>();
  if (unread_.starts_with("\x28\xB5\x2F\xFD")) codec_ = std::make_unique<Zstd>();
  if (codec_) plain_.resize(kBufferBytes);
}

Decompressor::~Decompressor() = default;

bool Decompressor::refill() {
  input_.read(raw_.data(), static_cast<std::streamsize>(raw_.size()));
  if (input_.bad()) fail(ErrorCode::kFailed, "reading failed after {} bytes", bytes_read_);
  unread_ = {raw_.data(), static_cast<size_t>(input_.gcount())};
  bytes_read_ += unread_.size();
  return !unread_.empty();
}

Decompressor::int_type Decompressor::underflow() {
  size_t size = 0;
  while (size == 0 && fault_.empty()) {
    const bool has_input = !unread_.empty() || refill();
    const std::optional<size_t> made =
        codec_ ? codec_->run(unread_, plain_) : std::exchange(unread_, {}).size();
    size = made.value_or(0);
    if (made && (size > 0 || has_input)) continue;
    if (!made || (codec_ && !codec_->is_at_an_end))
      fault_ = "the compressed file is damaged or cut short, so the rest is skipped; get it again";
    break;
  }
  char* bytes = codec_ ? plain_.data() : raw_.data();
  setg(bytes, bytes, bytes + size);
  return size == 0 ? traits_type::eof() : traits_type::to_int_type(*bytes);
}

}  // namespace ctxvc::transcript
