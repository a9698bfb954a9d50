#pragma once

#include <memory>
#include <string>

#include "engine/repository/objects/ids.h"

namespace ctxvc {

// A user's bytes. Commit ids cover only a salted digest of them, so the bytes can be erased without
// breaking the history.
struct Value {
  enum class Status : uint8_t { kPresent, kErased, kRedacted };

  // Text can be searched and cut. A blob is a piece of an attachment, which is only erased whole.
  // Structure is what a framework needs in order to work, such as the names of a graph's nodes.
  // `forget` reports a text that it finds there, and never cuts it.
  enum class Kind : uint8_t { kText, kBlob, kStructure };

  Status status = Status::kPresent;
  Kind kind = Kind::kText;
  Salt salt;
  std::string bytes;
  Digest original;  // For an erased or redacted value, the digest that it had while it was present.

  // The digest that commit ids cover. An erasure doesn't change it.
  Digest digest() const { return status == Status::kPresent ? digest_of_bytes() : original; }
  Digest digest_of_bytes() const;
  bool gone() const { return status == Status::kErased; }

  std::string encode() const;
  static Value decode(std::string_view row);
};

using ValuePtr = std::shared_ptr<const Value>;

}  // namespace ctxvc
