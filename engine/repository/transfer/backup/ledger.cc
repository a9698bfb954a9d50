#include "engine/repository/transfer/backup/ledger.h"

#include <algorithm>
#include <filesystem>

#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/transfer/backup/contexts.h"
#include "engine/repository/transfer/backup/record.h"
#include "storage/store.h"

namespace ctxvc::backup {
namespace {

void note_drop(Ledger& ledger, storage::Reader& store, const ContextId& context) {
  // An erasure may have taken the context before the ledger had read of it. Such a context must
  // not come back even with the dropped ones.
  const bool is_news = ledger.dropped.insert(context).second;
  if (const auto erasure =
          is_news ? erasure_index::dropping_erasure_of(store, context) : std::nullopt) {
    const auto& [id, time] = *erasure;
    ledger.add(context, {{.id = id,
                          .scope = Erasure::Scope::kContext,
                          .status = Erasure::Status::kErased,
                          .requested_at = time,
                          .erase_at = time,
                          .settled_at = time,
                          .names = {.drops_context = true}}});
  }
  const auto found = ledger.erasures.find(context);
  if (found == ledger.erasures.end()) return;
  // Keys are a user's names, so they must not outlive their context.
  for (LedgerEntry& entry : found->second) entry.key.clear();
}

void read_tokens(Ledger& ledger, storage::Reader& store) {
  ledger.tokens.clear();
  store.for_each(keys::all_of(keys::Table::kTokens),
                 [&](std::string_view key, std::string_view) { ledger.tokens.emplace(key); });
}

// Records a `forget`'s time. Returns whether the values that survived it have yet to be read.
bool note_forget(Ledger& ledger, const ContextId& context, Time time) {
  Survivors& known = ledger.survivors[context];
  known.update({time});
  return known.forgot_at == time && known.values.empty();
}

// Records each context's latest `forget`. Returns the contexts whose survivors have yet to be read.
std::vector<ContextId> note_forgets(Ledger& ledger, storage::Reader& store) {
  std::erase_if(ledger.survivors, [&](const auto& each) {
    return ledger.is_undone(each.first, each.second.forgot_at);
  });
  std::vector<ContextId> unread;
  for (const auto& [context, time] : erasure_index::last_forgets(store)) {
    if (note_forget(ledger, context, time)) unread.push_back(context);
  }
  return unread;
}

void encode(Encoder& out, const std::set<ContextId>& contexts) {
  out.number(contexts.size());
  for (const ContextId& context : contexts) out.bytes(context.view());
}

std::set<ContextId> decode_contexts(Decoder& in) {
  std::set<ContextId> contexts;
  for (size_t left = in.count(); left > 0; --left) contexts.insert(in.id<ContextId>());
  return contexts;
}

template <typename Read>
bool can_read(Read read) {
  try {
    read();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

uint64_t Ledger::erasure_count() const {
  uint64_t count = 0;
  for (const auto& [context, entries] : erasures) count += entries.size();
  return count;
}

bool Ledger::is_undone(const ContextId& context, Time forgot_at) const {
  const auto found = erasures.find(context);
  if (found == erasures.end()) return false;
  bool has_one = false;
  for (const LedgerEntry& entry : found->second) {
    if (entry.requested_at != forgot_at) continue;
    if (entry.status != Erasure::Status::kRestored) return false;
    has_one = true;
  }
  return has_one;
}

void Ledger::add(const ContextId& context, const std::vector<LedgerEntry>& entries) {
  if (entries.empty()) return;
  std::vector<LedgerEntry>& known = erasures[context];
  std::map<ErasureId, size_t> places;
  for (size_t i = 0; i < known.size(); ++i) places[known[i].id] = i;
  for (const LedgerEntry& entry : entries) {
    const auto place = places.find(entry.id);
    place == places.end() ? known.push_back(entry) : known[place->second].update(entry);
  }
}

Ledger load_ledger(const std::string& path, const Folder& folder) {
  if (!std::filesystem::exists(path)) refuse("there is no ledger at {}", path);
  const std::string body = read_record(path, "ledger");
  Decoder in(body);
  if (in.id<StoreId>() != folder.store()) {
    refuse("{} is the ledger of another store than the one in {}", path, folder.path());
  }
  Ledger ledger{.time = in.time()};
  for (size_t contexts = in.count(); contexts > 0; --contexts) {
    std::vector<LedgerEntry>& entries = ledger.erasures[in.id<ContextId>()];
    for (size_t left = in.count(); left > 0; --left) {
      entries.push_back(LedgerEntry::decode(in.text()));
    }
  }
  for (size_t contexts = in.count(); contexts > 0; --contexts) {
    Survivors& survivors = ledger.survivors[in.id<ContextId>()];
    survivors.forgot_at = in.time();
    survivors.values.resize(in.count());
    for (uint64_t& value : survivors.values) value = in.fixed();
  }
  ledger.dropped = decode_contexts(in);
  for (size_t left = in.count(); left > 0; --left) ledger.tokens.emplace(in.text());
  if (in.done()) return ledger;
  ledger.contexts = decode_contexts(in);
  while (!in.done()) ledger.cases.emplace(std::pair{in.text(), in.text()});
  return ledger;
}

std::optional<Ledger> ledger_in(const Folder& folder) {
  if (!std::filesystem::exists(folder.ledger_path())) return std::nullopt;
  try {
    return load_ledger(folder.ledger_path(), folder);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    fail(error.code(), "{}; replace it from a copy, or remove it to do without", error.what());
  }
}

void save_ledger(const std::string& path, const Folder& folder, const Ledger& ledger) {
  Encoder out;
  out.bytes(folder.store().view()).time(ledger.time).number(ledger.erasures.size());
  for (const auto& [context, entries] : ledger.erasures) {
    out.bytes(context.view()).number(entries.size());
    for (const LedgerEntry& entry : entries) out.text(entry.encode());
  }
  out.number(ledger.survivors.size());
  for (const auto& [context, survivors] : ledger.survivors) {
    out.bytes(context.view()).time(survivors.forgot_at).number(survivors.values.size());
    for (const uint64_t value : survivors.values) out.fixed(value);
  }
  encode(out, ledger.dropped);
  out.number(ledger.tokens.size());
  for (const std::string& key : ledger.tokens) out.text(key);
  if (ledger.contexts) {
    encode(out, *ledger.contexts);
    for (const auto& [key, row] : ledger.cases) out.text(key).text(row);
  }
  write_record(path, "ledger", out.take());
}

void update(Ledger& ledger, storage::Reader& store, const Extents& known, const Extents& current,
            Time now) {
  ledger.contexts.emplace();
  for (const auto& [context, extent] : current) {
    ledger.contexts->insert(context);
    ledger.dropped.erase(context);  // A restore may have brought it back.
    const auto was = known.find(context);
    if (ledger.is_new() || was == known.end() || was->second.past != extent.past) {
      ledger.add(context, read_ledger(store, context));
    }
  }
  for (const auto& [context, extent] : known) {
    if (!current.contains(context)) note_drop(ledger, store, context);
  }
  for (const auto& [context, entries] : ledger.erasures) {
    if (!current.contains(context)) note_drop(ledger, store, context);
  }
  for (const ContextId& context : note_forgets(ledger, store)) {
    if (current.contains(context)) ledger.survivors[context].read(store, context);
  }
  read_tokens(ledger, store);
  cases::merge(ledger.cases, cases::all_rows(store));
  ledger.time = now;
}

void update(Ledger& ledger, storage::Reader& store, const ContextId& context) {
  const bool stands = store.get(keys::of(context, keys::Row::kHeader)).has_value();
  // A context that was created after the ledger's last full update is in none of the folder's
  // backups, so its drop needn't be recorded.
  if (!stands && ledger.contexts && !ledger.contexts->contains(context)) return;
  if (stands) {
    ledger.dropped.erase(context);
    ledger.add(context, read_ledger(store, context));
  } else {
    note_drop(ledger, store, context);
  }
  const auto known = ledger.survivors.find(context);
  if (known != ledger.survivors.end() && ledger.is_undone(context, known->second.forgot_at)) {
    ledger.survivors.erase(known);
  }
  const std::optional<Time> forgot_at = erasure_index::last_forget(store, context);
  if (forgot_at && note_forget(ledger, context, *forgot_at))
    ledger.survivors[context].read(store, context);
}

size_t update_despite_damage(Ledger& ledger, storage::Reader& store, Extents known, Time now) {
  // Include the store's other contexts, since a later restore may use a backup that has them.
  can_read([&] { known.merge(survey(store)); });
  std::set<ContextId> unreadable;
  const auto attempt = [&](const ContextId& context, const auto& read) {
    const bool has_read = can_read(read);
    if (!has_read) unreadable.insert(context);
    return has_read;
  };
  for (const auto& each : known) {
    const ContextId& context = each.first;
    attempt(context, [&] {
      if (!store.get(keys::of(context, keys::Row::kHeader)))
        return note_drop(ledger, store, context);
      ledger.dropped.erase(context);
      ledger.add(context, read_ledger(store, context));
    });
  }
  can_read([&] {
    for (const ContextId& context : note_forgets(ledger, store)) {
      // An empty list of survivors would make the restore erase all of the context's values, which
      // are what it is meant to recover.
      if (!attempt(context, [&] { ledger.survivors[context].read(store, context); })) {
        ledger.survivors.erase(context);
      }
    }
  });
  can_read([&] { read_tokens(ledger, store); });
  can_read([&] { cases::merge(ledger.cases, cases::all_rows(store)); });
  ledger.time = now;
  return unreadable.size();
}

}  // namespace ctxvc::backup
