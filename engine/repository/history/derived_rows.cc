#include "engine/repository/history/derived_rows.h"

#include <set>

#include "base/limits.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/row_kinds.h"
#include "storage/store.h"

namespace ctxvc::derived {
namespace {

// These rows can wait, so they never take the last room on a disk.
void put(Context& context, std::string key, std::string bytes) {
  context.batch().bytes_to_follow = limits::kMiB;
  context.batch().put(std::move(key), std::move(bytes));
}

std::string key_of(const Context& context, const SegmentSpan& span) {
  return keys::of(context.id(), keys::Row::kSegment, span.last, span.after, span.oldest_writer);
}

template <typename Number>
storage::Range rows_from(const Context& context, keys::Row row, Number first) {
  return {keys::of(context.id(), row, first), keys::under(keys::of(context.id(), row)).end};
}

// No value has this id. The progress is a derived row, so that a copy which lacks the vectors lacks
// it too.
constexpr ValueId kProgressRow = ValueId::kNone;

std::string encode(const VectorProgress& it) {
  Encoder out;
  out.fixed(raw(it.model)).number(it.is_callers ? 1 : 0).number(raw(it.commit)).number(it.change);
  return out.take();
}

}  // namespace

std::string vectors_of(const Context& context, ValueId value) {
  if (!context.header().has_vectors) return "";
  return context.rows().get(keys::of(context.id(), keys::Row::kVectors, value)).value_or("");
}

VectorProgress vector_progress(const Context& context) {
  const std::string row = vectors_of(context, kProgressRow);
  if (row.empty()) return {};
  Decoder in(row);
  return {ModelId{in.fixed()}, in.choice(true), Serial{in.number()}, in.number()};
}

void for_each_segment(const Context& context, Serial serial,
                      const std::function<void(const SegmentSpan&, std::string_view)>& visit) {
  context.rows().for_each(
      rows_from(context, keys::Row::kSegment, next(serial)),
      [&](std::string_view key, std::string_view row) {
        Decoder in(key.substr(key.size() - sizeof(SegmentSpan)));
        visit({Serial{in.fixed()}, Serial{in.fixed()}, Serial{in.fixed()}}, row);
      });
}

void for_each_vectors(const Context& context, ValueId first,
                      const std::function<void(ValueId, std::string_view)>& visit) {
  if (!context.header().has_vectors) return;
  context.rows().for_each(rows_from(context, keys::Row::kVectors, first),
                          [&](std::string_view key, std::string_view row) {
                            visit(ValueId{keys::last_number(key)}, row);
                          });
}

void put_segment(Context& context, const SegmentSpan& span, std::string bytes) {
  put(context, key_of(context, span), std::move(bytes));
}

void erase_segment(Context& context, const SegmentSpan& span) {
  context.batch().erase(key_of(context, span));
}

void put_vectors(Context& context, ValueId value, std::string bytes) {
  context.edit_header().has_vectors = true;
  put(context, keys::of(context.id(), keys::Row::kVectors, value), std::move(bytes));
}

void put_vector_progress(Context& context, const VectorProgress& progress) {
  put_vectors(context, kProgressRow, encode(progress));
}

void erase_outdated(Context& context, const Header& stored) {
  const std::string prefix = keys::of_context(context.id());
  std::set<ValueId> values;
  std::set<Serial> writers;
  for (const storage::Batch::Write& write : context.batch().writes) {
    if (!write.key.starts_with(prefix)) continue;
    const keys::Row row = keys::row_of(write.key);
    if (row == keys::Row::kErasure && write.kind == storage::Batch::Write::kPut) {
      const Erasure erasure = Erasure::decode(keys::writer_of_row(write.key), write.operand);
      values.insert(erasure.whole.begin(), erasure.whole.end());
      values.insert(erasure.partial.begin(), erasure.partial.end());
    }
    if (keys::is_growth(write, stored)) continue;
    if (row == keys::Row::kValue) values.insert(ValueId{keys::last_number(write.key)});
    if (row == keys::Row::kCommit) writers.insert(keys::writer_of_row(write.key));
  }
  for (const ValueId value : values) {
    writers.insert(writer_of(value));
    if (stored.has_vectors)
      context.batch().erase(keys::of(context.id(), keys::Row::kVectors, value));
  }
  if (writers.empty()) return;
  if (const VectorProgress old = vector_progress(context); old.model != ModelId::kNone) {
    context.batch().put(keys::of(context.id(), keys::Row::kVectors, kProgressRow),
                        encode({old.model, old.is_callers}));
  }
  for_each_segment(context, Serial{raw(*writers.begin()) - 1}, [&](const SegmentSpan& span, auto) {
    const auto touched = writers.lower_bound(std::min(span.oldest_writer, next(span.after)));
    if (touched != writers.end() && *touched <= span.last) erase_segment(context, span);
  });
}

}  // namespace ctxvc::derived
