#pragma once

#include <string>
#include <string_view>

// The compression and framing of a backup's files. docs/format.md has the layouts.
namespace ctxvc::backup {

// Compresses the bytes into one zstd frame.
std::string compress(std::string_view bytes);
// Check `frame` against its checksum first, since its header says how much memory to allocate.
std::string decompress(std::string_view frame);

// Writes a record: a file whose hash is stored in no other file, such as a manifest or a ledger. It
// therefore names its own kind, and ends with its own hash.
void write_record(const std::string& path, std::string_view kind, std::string_view body);
// Returns the body. Throws kDamaged, or kFailed if a later version of ctxvc wrote it.
std::string read_record(const std::string& path, std::string_view kind);

}  // namespace ctxvc::backup
