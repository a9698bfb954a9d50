#include "engine/history/erasure.h"

#include "engine/history/bytes.h"

namespace ctxvc {

std::string Erasure::encode() const {
  Encoder out;
  out.bytes(id.view());
  out.number(raw(scope)).number(raw(status)).text(key).number(raw(author)).number(raw(reason));
  out.time(requested_at).time(erase_at).time(settled_at);
  for (const auto* ids : {&texts, &whole, &partial}) {
    out.number(ids->size());
    for (const ValueId value : *ids) out.number(raw(value));
  }
  out.number(remainders.size());
  for (const auto& [value, digest, cuts] : remainders) {
    out.number(raw(value)).bytes(digest.view()).number(cuts.size());
    for (const auto& cut : cuts) out.number(cut.offset).number(cut.length).text(cut.replacement);
  }
  return out.take();
}

Erasure Erasure::decode(Serial serial, std::string_view row) {
  Decoder in(row);
  Erasure erasure{.serial = serial,
                  .id = in.id<ErasureId>(),
                  .scope = in.choice(Scope::kContext),
                  .status = in.choice(Status::kErased),
                  .key = std::string(in.text()),
                  .author = ValueId{in.number()},
                  .reason = ValueId{in.number()},
                  .requested_at = in.time(),
                  .erase_at = in.time(),
                  .settled_at = in.time()};
  for (auto* ids : {&erasure.texts, &erasure.whole, &erasure.partial}) {
    ids->resize(in.count());
    for (ValueId& id : *ids) id = ValueId{in.number()};
  }
  erasure.remainders.resize(in.count());
  for (Remainder& remainder : erasure.remainders) {
    remainder = {ValueId{in.number()}, in.id<Digest>()};
    remainder.cuts.resize(in.count());
    for (auto& cut : remainder.cuts) cut = {in.number(), in.number(), std::string(in.text())};
  }
  return erasure;
}

}  // namespace ctxvc
