#include "engine/repository/catalog/cases.h"

#include <algorithm>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/format/keys.h"

namespace ctxvc {

Tally& Tally::operator+=(const Tally& other) {
  for (size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
  return *this;
}

namespace cases {
namespace {

using keys::Table;

constexpr std::array kTables = {Table::kOpenCases, Table::kCases, Table::kCaseParts};

std::string key_in(Table table, const ErasureId& id, std::string_view more = "") {
  return keys::start(table).bytes(id.view()).bytes(more).take();
}

ErasureId id_in(std::string_view key) { return Decoder(key.substr(1)).id<ErasureId>(); }

void encode(Encoder& out, const Tally& tally) {
  for (const uint64_t count : tally.counts) out.number(count);
}

Tally decode_tally(Decoder& in) {
  Tally tally;
  for (uint64_t& count : tally.counts) count = in.number();
  return tally;
}

std::string encode(const Case& it) {
  Encoder out;
  out.number(raw(it.status)).number(raw(it.has_subject)).number(raw(it.has_prefix));
  out.number(raw(it.had_namesakes)).number(raw(it.was_interrupted));
  out.text(it.tenant).text(it.number).text(it.reason);
  out.text(it.author).time(it.requested_at).time(it.erase_at).time(it.hidden_at);
  out.time(it.settled_at).time(it.due).number(it.contexts_in_scope).number(it.contexts_searched);
  encode(out, it.tally);
  out.number(it.ledgers.size());
  for (const std::string& folder : it.ledgers) out.text(folder);
  return out.text(it.log_position).take();
}

Case decode(const ErasureId& id, std::string_view row) {
  Decoder in(row);
  const auto text = [&] { return std::string(in.text()); };
  Case it{.id = id,
          .status = in.choice(Case::Status::kInterrupted),
          .has_subject = in.choice(true),
          .has_prefix = in.choice(true),
          .had_namesakes = in.choice(true),
          .was_interrupted = in.choice(true),
          .tenant = text(),
          .number = text(),
          .reason = text(),
          .author = text(),
          .requested_at = in.time(),
          .erase_at = in.time(),
          .hidden_at = in.time(),
          .settled_at = in.time(),
          .due = in.time(),
          .contexts_in_scope = in.number(),
          .contexts_searched = in.number(),
          .tally = decode_tally(in)};
  it.ledgers.resize(in.count());
  for (std::string& folder : it.ledgers) folder = text();
  it.log_position = text();
  return it;
}

}  // namespace

ErasureId new_id(Random& random, Time now) {
  auto id = random.draw<ErasureId>();
  Encoder().fixed(now.time_since_epoch().count()).take().copy(id.bytes.data(), sizeof(uint64_t));
  return id;
}

std::optional<Case> find(storage::Reader& store, const ErasureId& id) {
  const std::optional<std::string> row = store.get(key_in(Table::kCases, id));
  return row ? std::optional(decode(id, *row)) : std::nullopt;
}

void for_each(storage::Reader& store, const std::optional<ErasureId>& after,
              const std::function<bool(const Case&)>& visit) {
  storage::Range range = keys::all_of(Table::kCases);
  if (after) range.first = key_in(Table::kCases, *after) + '\0';
  store.scan(range, [&](std::string_view key, std::string_view row) {
    return visit(decode(id_in(key), row));
  });
}

std::vector<std::pair<ErasureId, Time>> list_open(storage::Reader& store) {
  std::vector<std::pair<ErasureId, Time>> open;
  store.for_each(keys::all_of(Table::kOpenCases), [&](std::string_view key, std::string_view row) {
    open.emplace_back(id_in(key), Decoder(row).time());
  });
  return open;
}

bool replace(storage::Store& store, Random& random, const Case* before, const Case& after,
             storage::Batch& batch) {
  const std::string key = key_in(Table::kCases, after.id);
  batch.makes_room = true;
  batch.require(key, before != nullptr ? std::optional(encode(*before)) : std::nullopt);
  batch.put(key, encode(after));
  if (after.is_final()) {
    batch.erase(key_in(Table::kOpenCases, after.id));
    for (const auto& [context, tally] : parts_of(store, after.id))
      batch.erase(key_in(Table::kCaseParts, after.id, context.view()));
  } else {
    batch.put(key_in(Table::kOpenCases, after.id), Encoder().time(after.due).take());
  }
  // Any reminder has all cases copied to the ledgers, so this one names no context.
  if (before == nullptr || before->status != after.status)
    backup_folders::add_reminder(batch, random, ContextId(), Serial::kNone);
  return store.write(batch);
}

bool require_searching(storage::Reader& store, storage::Batch& batch, const ErasureId& id) {
  const std::string key = key_in(Table::kCases, id);
  const std::optional<std::string> row = store.get(key);
  if (!row || decode(id, *row).status != Case::Status::kSearching) return false;
  batch.require(key, row);
  return true;
}

void put_part(storage::Batch& batch, const ErasureId& id, const ContextId& context,
              const Tally& tally) {
  Encoder row;
  encode(row, tally);
  batch.put(key_in(Table::kCaseParts, id, context.view()), row.take());
}

bool has_part(storage::Reader& store, const ErasureId& id, const ContextId& context) {
  return store.get(key_in(Table::kCaseParts, id, context.view())).has_value();
}

std::map<ContextId, Tally> parts_of(storage::Reader& store, const ErasureId& id) {
  const std::string prefix = key_in(Table::kCaseParts, id);
  std::map<ContextId, Tally> parts;
  store.for_each(keys::under(prefix), [&](std::string_view key, std::string_view row) {
    Decoder in(row);
    parts.emplace(Decoder(key.substr(prefix.size())).id<ContextId>(), decode_tally(in));
  });
  return parts;
}

void put_plan(storage::Batch& batch, const ErasureId& id, std::string plan) {
  batch.put(key_in(Table::kCasePlans, id), std::move(plan));
}

std::optional<std::string> plan_of(storage::Reader& store, const ErasureId& id) {
  return store.get(key_in(Table::kCasePlans, id));
}

void erase_plan(storage::Batch& batch, const ErasureId& id) {
  batch.erase(key_in(Table::kCasePlans, id));
  batch.put(keys::purge(ContextId(), Serial::kNone).append(id.view()),
            key_in(Table::kCasePlans, id));
}

Rows all_rows(storage::Reader& store) {
  Rows rows;
  for (const Table table : kTables)
    store.for_each(keys::all_of(table), [&](auto key, auto row) { rows.emplace(key, row); });
  return rows;
}

void merge(Rows& rows, const Rows& others) {
  for (const auto& [key, row] : others) {
    const auto [place, is_new] = rows.try_emplace(key, row);
    if (!is_new && Table{key[0]} == Table::kCases &&
        decode({}, row).status > decode({}, place->second).status)
      place->second = row;
  }
  std::erase_if(rows, [&](const auto& each) {
    const auto record = rows.find(key_in(Table::kCases, id_in(each.first)));
    return record == rows.end() ||
           (record->first != each.first && decode({}, record->second).is_final());
  });
}

bool is_case_row(std::string_view key) { return std::ranges::count(kTables, Table{key.at(0)}) > 0; }

}  // namespace cases
}  // namespace ctxvc
