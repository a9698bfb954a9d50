#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "base/crypto.h"
#include "base/limits.h"

// The framing of a bundle, which docs/format.md describes: a magic line, then records.
namespace ctxvc::bundle {

inline constexpr std::string_view kMagic = "ctxvc bundle 2\n";

// Whether the bytes start as a bundle of a version that this release reads.
inline bool has_known_magic(std::string_view bytes) {
  return bytes.starts_with(kMagic) || bytes.starts_with("ctxvc bundle 1\n");
}

inline constexpr size_t kBytesMax = 1024 * limits::kMiB;
inline constexpr size_t kRecordBytesMax = 128 * limits::kMiB;
// The limit on records and changes together. Checking one takes more memory than its encoding does,
// so kBytesMax alone is not enough.
inline constexpr size_t kEntriesMax = 8'000'000;

enum class Record : uint8_t {
  kHead,
  kBase,
  kValue,
  kCommit,
  kNote,
  kJournal,
  kErasure,
  kRef,
  kEnd,
  kLinkRevocation,
  kLabel,
};

// Extends the running checksum by one record. The last record holds the checksum of all before it.
inline Digest chain(const Digest& before, Record kind, std::string_view payload) {
  return sha256({before.view(), Encoder().number(raw(kind)).take(), payload});
}

class RecordWriter {
 public:
  void add(Record kind, std::string_view payload) {
    out_.append(Encoder().number(raw(kind)).number(payload.size()).take()).append(payload);
    sum_ = chain(sum_, kind, payload);
  }
  void finish() { add(Record::kEnd, Digest(sum_).view()); }

  size_t size() const { return out_.size(); }
  // Returns the bytes that have been added since the last call.
  std::string take() { return std::exchange(out_, {}); }

 private:
  std::string out_{kMagic};
  Digest sum_;
};

}  // namespace ctxvc::bundle
