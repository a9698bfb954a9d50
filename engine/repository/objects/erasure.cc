#include "engine/repository/objects/erasure.h"

#include "base/bytes.h"

namespace ctxvc {

void ErasedNames::clear_old_names() {
  for (Rename& each : renames) each.old_name.clear();
}

void ErasedNames::encode(Encoder& out) const {
  if (empty()) return;
  encode_label_ids(out.number(raw(drops_context)), labels);
  out.number(renames.size());
  for (const auto& [row, is_in_journal, old_size, name, old_name] : renames)
    out.number(raw(row)).number(raw(is_in_journal)).number(old_size).text(name).text(old_name);
}

ErasedNames ErasedNames::decode(Decoder& in) {
  if (in.done()) return {};
  ErasedNames names{in.choice(true), decode_label_ids(in)};
  for (size_t left = in.count(); left > 0; --left) {
    names.renames.push_back({Serial{in.number()}, in.choice(true), in.number(),
                             std::string(in.text()), std::string(in.text())});
  }
  return names;
}

std::string Erasure::encode() const {
  Encoder out;
  out.bytes(id.view());
  out.number(raw(scope)).number(raw(status)).text(key).number(raw(author)).number(raw(reason));
  out.time(requested_at).time(erase_at).time(settled_at);
  out.number(0);  // Format 1 had a list of texts here.
  for (const auto* ids : {&whole, &partial}) {
    out.number(ids->size());
    for (const ValueId value : *ids) out.number(raw(value));
  }
  out.number(remainders.size());
  for (const auto& [value, digest, cuts] : remainders) {
    ctxvc::encode(out.number(raw(value)).bytes(digest.view()), cuts);
  }
  out.number(pending_cuts.size());
  for (const auto& [value, cuts] : pending_cuts) ctxvc::encode(out.number(raw(value)), cuts);
  out.number(raw(bounds)).number(common_texts.size());
  for (const auto& [value, number] : common_texts) out.number(raw(value)).number(number);
  names.encode(out.number(began_here).number(prefix_length));
  return out.take();
}

Erasure Erasure::decode(Serial serial, std::string_view row) {
  Decoder in(row);
  Erasure erasure{.serial = serial,
                  .id = in.id<ErasureId>(),
                  .scope = in.choice(Scope::kAttachment),
                  .status = in.choice(Status::kErased),
                  .key = std::string(in.text()),
                  .author = ValueId{in.number()},
                  .reason = ValueId{in.number()},
                  .requested_at = in.time(),
                  .erase_at = in.time(),
                  .settled_at = in.time()};
  std::vector<ValueId> texts;
  for (auto* ids : {&texts, &erasure.whole, &erasure.partial}) {
    ids->resize(in.count());
    for (ValueId& id : *ids) id = ValueId{in.number()};
  }
  erasure.remainders.resize(in.count());
  for (Remainder& left : erasure.remainders) {
    left = {ValueId{in.number()}, in.id<Digest>(), decode_cuts(in)};
  }
  if (in.done()) {
    // A row of format 1 ends here, and has no pending cuts. Until the upgrade has computed them,
    // empty cuts hide the `partial` values whole.
    erasure.began_here = true;
    if (erasure.status != Status::kHidden || texts.empty()) return erasure;
    for (const ValueId value : erasure.partial) erasure.pending_cuts[value];
    return erasure;
  }
  for (size_t left = in.count(); left > 0; --left) {
    Cuts& cuts = erasure.pending_cuts[ValueId{in.number()}];
    cuts = decode_cuts(in);
  }
  erasure.bounds = in.choice(privacy::Bounds::kInsideWords);
  for (size_t left = in.count(); left > 0; --left) {
    erasure.common_texts.insert(std::pair{ValueId{in.number()}, in.number()});
  }
  erasure.began_here = in.choice(true);
  erasure.prefix_length = in.number();
  erasure.names = ErasedNames::decode(in);
  return erasure;
}

std::map<ValueId, Cuts> cuts_made(const std::vector<Erasure>& erasures) {
  std::map<ValueId, Cuts> made;
  for (const Erasure& erasure : erasures) {
    for (const Erasure::Remainder& left : erasure.remainders) {
      made[left.id] = joined(std::move(made[left.id]), left.cuts);
    }
  }
  return made;
}

}  // namespace ctxvc
