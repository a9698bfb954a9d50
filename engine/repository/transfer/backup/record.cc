#include "engine/repository/transfer/backup/record.h"

#include <zstd.h>

#include <filesystem>

#include "base/bytes.h"
#include "base/crypto.h"
#include "engine/repository/transfer/backup/file.h"

namespace ctxvc::backup {
namespace {

constexpr uint64_t kBackupFormat = 2;

std::string title_of(std::string_view kind) { return fmt::format("ctxvc {}\n", kind); }

size_t checked(size_t result) {
  if (ZSTD_isError(result) != 0) fail(ErrorCode::kFailed, "zstd: {}", ZSTD_getErrorName(result));
  return result;
}

}  // namespace

std::string compress(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(checked(
      ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT)));
  return frame;
}

std::string decompress(std::string_view frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR) Decoder::malformed();
  std::string bytes(size, '\0');
  checked(ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()));
  return bytes;
}

void write_record(const std::string& path, std::string_view kind, std::string_view body) {
  std::string bytes = Encoder().bytes(title_of(kind)).number(kBackupFormat).take() + compress(body);
  bytes += sha256({bytes}).view();
  put_file(path, bytes);
  sync_folder(std::filesystem::path(path).parent_path());
}

std::string read_record(const std::string& path, std::string_view kind) {
  const std::string title = title_of(kind);
  const std::string bytes = read_file(path);
  if (!bytes.starts_with(title) || bytes.size() < title.size() + sizeof(Digest)) {
    fail(ErrorCode::kDamaged, "{} is damaged, or is not a {} of ctxvc", path, kind);
  }
  const std::string_view covered(bytes.data(), bytes.size() - sizeof(Digest));
  if (!bytes.ends_with(sha256({covered}).view())) {
    fail(ErrorCode::kDamaged, "{} is damaged: it doesn't match its SHA-256", path);
  }
  Decoder in(covered.substr(title.size()));
  if (const uint64_t format = in.number(); format > kBackupFormat) {
    fail(ErrorCode::kFailed,
         "{} has format {}, but this release reads only up to {}; upgrade ctxvc", path, format,
         kBackupFormat);
  }
  return decompress(in.rest());
}

}  // namespace ctxvc::backup
