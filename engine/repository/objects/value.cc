#include "engine/repository/objects/value.h"

#include "base/bytes.h"
#include "base/crypto.h"

namespace ctxvc {

Digest Value::digest_of_bytes() const { return sha256({salt.view(), bytes}); }

std::string Value::encode() const {
  Encoder out;
  out.number(raw(status) | raw(kind) << 2);
  if (status != Status::kPresent) out.bytes(original.view());
  if (status != Status::kErased) out.bytes(salt.view()).bytes(bytes);
  return out.take();
}

Value Value::decode(std::string_view row) {
  Decoder in(row);
  const unsigned form = in.choice(11U);
  Value value{.status = static_cast<Status>(form & 3), .kind = static_cast<Kind>(form >> 2)};
  if (value.status > Status::kRedacted) Decoder::malformed();
  if (value.status != Status::kPresent) value.original = in.id<Digest>();
  if (value.status != Status::kErased) value.salt = in.id<Salt>();
  value.bytes = in.rest();
  return value;
}

}  // namespace ctxvc
