#pragma once

#include <string>
#include <string_view>

// How a backup's files are wrapped. docs/format.md has the layouts.
namespace ctxvc::backup {

// One zstd frame.
std::string compress(std::string_view bytes);
// `frame` must have passed its checksum, since it says how much memory to take.
std::string decompress(std::string_view frame);

// A record is a file that no other vouches for, so it names its kind and ends with its own hash.
void write_record(const std::string& path, std::string_view kind, std::string_view body);
// Returns the body. Throws kDamaged, or kFailed if a later version of ctxvc wrote it.
std::string read_record(const std::string& path, std::string_view kind);

}  // namespace ctxvc::backup
