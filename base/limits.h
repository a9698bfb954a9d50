#pragma once

#include <cstddef>

// The bounds on what a caller may send. docs/limits.md lists them for users.
namespace ctxvc::limits {

inline constexpr size_t kMiB = size_t{1} << 20;

inline constexpr size_t kAttachmentBytesMax = 100 * kMiB;
inline constexpr size_t kChangesPerCommitMax = 1'000'000;
inline constexpr size_t kJsonDepthMax = 512;
inline constexpr size_t kNameBytesMax = 4096;  // Contexts, keys, refs, sources, request ids.
inline constexpr size_t kRequestBytesMax = 60 * kMiB;  // Cap'n Proto stops at 64 MiB.
inline constexpr size_t kValueBytesMax = 16 * kMiB;

// A page of an answer ends with the first entry that takes it past this size.
inline constexpr size_t kPageBytes = 4 * kMiB;

}  // namespace ctxvc::limits
