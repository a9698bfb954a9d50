#include "engine/history/header.h"

#include "engine/history/bytes.h"
#include "engine/history/stamp.h"

namespace ctxvc {

std::string Header::encode() const {
  Encoder out;
  out.text(name)
      .number(raw(last_serial))
      .duration(lease.ttl)
      .time(lease.renewed_at)
      .time(due)
      .time(upkeep);
  out.number(epoch).number(raw(epoch_began_at)).bytes(request_salt.view());
  out.number(is_inherited).number(imported).number(import_has_added);
  out.number(shared_values.size());
  for (const ValueId id : shared_values) out.number(raw(id));
  out.number(hidden_erasures.size());
  for (const Serial serial : hidden_erasures) out.number(raw(serial));
  if (saves > 0 || is_graph_thread) out.number(saves).number(rewrites).number(is_graph_thread);
  return out.take();
}

Header Header::decode(std::string_view row) {
  Decoder in(row);
  Header header{.name = std::string(in.text()),
                .last_serial = Serial{in.number()},
                .lease = {in.duration(), in.time()},
                .due = in.time(),
                .upkeep = in.time(),
                .epoch = in.number(),
                .epoch_began_at = Serial{in.number()},
                .request_salt = in.id<Salt>(),
                .is_inherited = in.choice(true),
                .imported = in.number(),
                .import_has_added = in.choice(true)};
  header.shared_values.resize(in.count());
  for (ValueId& id : header.shared_values) id = ValueId{in.number()};
  header.hidden_erasures.resize(in.count());
  for (Serial& serial : header.hidden_erasures) serial = Serial{in.number()};
  if (!in.done()) {
    header.saves = in.number();
    header.rewrites = in.number();
    header.is_graph_thread = !in.done() && in.choice(true);
  }
  return header;
}

bool Header::only_grew_since(const Header& earlier) const {
  if (save_count(*this) <= save_count(earlier) && saves != earlier.saves) return false;
  // The salt also tells apart two lives of one id, as after a drop and an unbundle.
  return rewrites == earlier.rewrites && epoch == earlier.epoch &&
         request_salt == earlier.request_salt && hidden_erasures == earlier.hidden_erasures;
}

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
