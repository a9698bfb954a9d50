#include "tests/e2e/store_files.h"

#include <lz4.h>
#include <zstd.h>

#include <cstdint>
#include <memory>

#include "base/error.h"

namespace ctxvc::testing {
namespace {

void require(bool sound, std::string_view part) {
  if (!sound) fail(ErrorCode::kDamaged, "can't decode a table's {}", part);
}

uint64_t take_varint(std::string_view& in) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(in.at(0));
    in.remove_prefix(1);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

size_t little_endian(std::string_view bytes) {
  size_t number = 0;
  for (size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<uint8_t>(bytes[i]);
  return number;
}

// Takes a handle, which is an offset and a size. The byte after a block names its compression.
std::string take_block(std::string_view& handle, std::string_view table,
                       std::string_view dictionary = "") {
  constexpr char kNone = 0;
  constexpr char kLz4 = 4;
  constexpr char kZstd = 7;
  const size_t offset = take_varint(handle);
  std::string_view stored = table.substr(offset, take_varint(handle));
  const char compression = table.at(offset + stored.size());
  if (compression == kNone) return std::string(stored);
  require(compression == kLz4 || compression == kZstd, "compression");
  std::string block(take_varint(stored), '\0');
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const size_t size =
      compression == kZstd
          ? ZSTD_decompress_usingDict(zstd.get(), block.data(), block.size(), stored.data(),
                                      stored.size(), dictionary.data(), dictionary.size())
          : LZ4_decompress_safe(stored.data(), block.data(), static_cast<int>(stored.size()),
                                static_cast<int>(block.size()));
  require(size == block.size(), "block");
  return block;
}

// Every data block of a table in format version 5.
std::string table_blocks(std::string_view table) {
  constexpr size_t kFooterBytes = 53;
  constexpr std::string_view kEnding("\x05\0\0\0\xF7\xCF\xF4\x85\xB7\x41\xE2\x88", 12);
  require(table.size() >= kFooterBytes && table.ends_with(kEnding), "footer");
  std::string_view handles = table.substr(table.size() - kFooterBytes + 1);
  // This lists the blocks that hold no values, each by its name and then its handle.
  const std::string others = take_block(handles, table);
  constexpr std::string_view kDictionaryName = "compression_dict";
  std::string dictionary;
  if (const size_t at = others.find(kDictionaryName); at != std::string::npos) {
    std::string_view handle = std::string_view(others).substr(at + kDictionaryName.size());
    dictionary = take_block(handle, table);
  }
  const std::string index = take_block(handles, table);
  const size_t restarts = little_endian(std::string_view(index).substr(index.size() - 4));
  std::string_view entries(index.data(), index.size() - 4 * (restarts + 1));
  std::string blocks;
  while (!entries.empty()) {
    require(take_varint(entries) == 0, "index");  // No key shares a start with the one before.
    const size_t key_bytes = take_varint(entries);
    entries = entries.substr(key_bytes);
    blocks += take_block(entries, table, dictionary);
  }
  return blocks;
}

// A log cuts its records at the end of each block, and puts a header before each piece.
std::string log_records(std::string_view log) {
  constexpr size_t kBlockBytes = 32768;
  constexpr size_t kHeaderBytes = 7;
  std::string records;
  for (size_t start = 0; start < log.size(); start += kBlockBytes) {
    for (std::string_view block = log.substr(start, kBlockBytes); block.size() >= kHeaderBytes;) {
      const std::string_view piece = block.substr(kHeaderBytes, little_endian(block.substr(4, 2)));
      records += piece;
      block.remove_prefix(kHeaderBytes + piece.size());
    }
  }
  return records;
}

}  // namespace

std::string decoded(std::string_view name, const std::string& bytes) {
  if (name.ends_with(".sst")) return bytes + table_blocks(bytes);
  if (name.ends_with(".log") || name.starts_with("MANIFEST")) return bytes + log_records(bytes);
  return bytes;
}

}  // namespace ctxvc::testing
