#pragma once

#include <memory>
#include <string>

#include "engine/repository/objects/ids.h"

namespace ctxvc {

// A user's bytes. History refers to them only by a salted digest, so they can go without it.
struct Value {
  enum class Status : uint8_t { kPresent, kErased, kRedacted };

  Status status = Status::kPresent;
  Salt salt;
  std::string bytes;
  Digest original;  // Unless present: what `digest` was.

  // What commit ids cover. It never changes.
  Digest digest() const { return status == Status::kPresent ? digest_of_bytes() : original; }
  Digest digest_of_bytes() const;
  bool gone() const { return status == Status::kErased; }

  std::string encode() const;
  static Value decode(std::string_view row);
};

using ValuePtr = std::shared_ptr<const Value>;

}  // namespace ctxvc
