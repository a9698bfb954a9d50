#include "engine/repository/objects/ref.h"

#include "base/bytes.h"

namespace ctxvc {

std::string Ref::encode() const {
  Encoder out;
  out.text(name).number(raw(kind)).number(raw(head));
  return out.duration(lease.ttl).time(lease.renewed_at).time(due).take();
}

Ref Ref::decode(Serial serial, std::string_view row) {
  Decoder in(row);
  return {.serial = serial,
          .name = std::string(in.text()),
          .kind = in.choice(RefKind::kTag),
          .head = Serial{in.number()},
          .lease = {in.duration(), in.time()},
          .due = in.time()};
}

}  // namespace ctxvc
