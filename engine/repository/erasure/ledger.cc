#include "engine/repository/erasure/ledger.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "engine/repository/format/erasure_rows.h"
#include "engine/repository/format/keys.h"

namespace ctxvc {
namespace {

// Whether `text` is the marker kForgotten, either bare or as a JSON string that may itself be
// escaped several times.
bool is_replacement(std::string_view text) {
  const size_t escapes = text.find_first_not_of('\\');
  if (text == kForgotten || escapes == std::string_view::npos) return escapes == 0;
  const std::string quote = std::string(escapes, '\\') + '"';
  return text == quote + std::string(kForgotten) + quote;
}

Cuts decode_checked_cuts(Decoder& in) {
  // A value may exceed the size limit, because detectors' markers are inserted before it is stored.
  constexpr size_t kOffsetMax = 16 * limits::kValueBytesMax;
  Cuts cuts = decode_cuts(in);
  size_t end = 0;
  for (const auto& [offset, length, replacement] : cuts) {
    if (offset < end || offset > kOffsetMax || length == 0 || length > kOffsetMax ||
        !is_replacement(replacement)) {
      Decoder::malformed();
    }
    end = offset + length;
  }
  return cuts;
}

std::map<ValueId, Digest> digests_of(storage::Reader& reader, const ContextId& context,
                                     const std::vector<ValueId>& ids) {
  std::vector<std::string> rows;
  rows.reserve(ids.size());
  for (const ValueId id : ids) rows.push_back(keys::of(context, keys::Row::kValue, id));
  std::map<ValueId, Digest> digests;
  reader.get_many(rows, [&](std::string_view key, std::string_view row) {
    digests.emplace(ValueId{keys::last_number(key)}, Value::decode(row).digest());
    return true;
  });
  return digests;
}

LedgerEntry entry_of(storage::Reader& reader, const ContextId& context, const Erasure& erasure) {
  LedgerEntry entry{erasure.id,           erasure.scope,    erasure.status,    erasure.key,
                    erasure.requested_at, erasure.erase_at, erasure.settled_at};
  entry.bounds = erasure.bounds;
  entry.names = erasure.names;
  entry.names.clear_old_names();
  const std::map<ValueId, Digest> whole = digests_of(reader, context, erasure.whole);
  for (const auto& [id, digest] : whole) entry.whole.insert(digest);
  for (const auto& [id, number] : erasure.common_texts) {
    if (whole.contains(id)) entry.common_texts.insert({whole.at(id), number});
  }
  std::map<ValueId, Cuts> cuts = cuts_made({erasure});
  for (const auto& [id, pending] : erasure.pending_cuts) cuts[id] = joined(cuts[id], pending);
  for (const auto& [id, digest] : digests_of(reader, context, erasure.partial)) {
    if (!cuts[id].empty()) entry.partial.emplace(digest, std::move(cuts[id]));
  }
  return entry;
}

}  // namespace

void LedgerEntry::update(const LedgerEntry& later) {
  if (status == Erasure::Status::kHidden) {
    status = later.status;
    settled_at = later.settled_at;
  }
  whole.insert(later.whole.begin(), later.whole.end());
  for (const auto& [value, cuts] : later.partial) partial[value] = joined(cuts, partial[value]);
}

Erasure LedgerEntry::erasure(Serial serial) const {
  return {.serial = serial,
          .id = id,
          .scope = scope,
          .status = status,
          .key = key,
          .requested_at = requested_at,
          .erase_at = erase_at,
          .settled_at = settled_at,
          .bounds = bounds,
          .names = names};
}

std::string LedgerEntry::encode() const {
  Encoder out;
  out.bytes(id.view()).number(raw(scope)).number(raw(status)).text(key);
  out.time(requested_at).time(erase_at).time(settled_at).number(whole.size());
  for (const Digest& value : whole) out.bytes(value.view());
  out.number(partial.size());
  for (const auto& [value, cuts] : partial) ctxvc::encode(out.bytes(value.view()), cuts);
  out.number(raw(bounds)).number(common_texts.size());
  for (const auto& [value, number] : common_texts) out.bytes(value.view()).number(number);
  names.encode(out);
  return out.take();
}

LedgerEntry LedgerEntry::decode(std::string_view bytes) {
  Decoder in(bytes);
  LedgerEntry entry{.id = in.id<ErasureId>(),
                    .scope = in.choice(Erasure::Scope::kAttachment),
                    .status = in.choice(Erasure::Status::kErased),
                    .key = std::string(in.text()),
                    .requested_at = in.time(),
                    .erase_at = in.time(),
                    .settled_at = in.time()};
  for (size_t left = in.count(); left > 0; --left) entry.whole.insert(in.id<Digest>());
  for (size_t left = in.count(); left > 0; --left) {
    const auto value = in.id<Digest>();
    Cuts cuts = decode_checked_cuts(in);
    if (cuts.empty() || !entry.partial.emplace(value, std::move(cuts)).second) Decoder::malformed();
  }
  if (!in.done()) {  // Format 1 ends here.
    entry.bounds = in.choice(privacy::Bounds::kInsideWords);
    for (size_t left = in.count(); left > 0; --left) {
      entry.common_texts.insert(std::pair{in.id<Digest>(), in.number()});
    }
    entry.names = ErasedNames::decode(in);
  }
  if (!in.done() || entry.key.size() > limits::kNameBytesMax || !is_utf8(entry.key)) {
    Decoder::malformed();
  }
  return entry;
}

std::vector<LedgerEntry> read_ledger(storage::Reader& reader, const ContextId& context) {
  std::vector<LedgerEntry> entries;
  for (const Erasure& erasure : read_erasures(reader, context)) {
    entries.push_back(entry_of(reader, context, erasure));
  }
  return entries;
}

}  // namespace ctxvc
