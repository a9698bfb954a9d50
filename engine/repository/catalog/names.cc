#include "engine/repository/catalog/names.h"

#include <algorithm>

#include "base/crypto.h"
#include "engine/repository/catalog/read_set.h"
#include "engine/repository/format/keys.h"
#include "storage/name_rows.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

constexpr size_t kBucketBytes = 3;

static_assert(sizeof(ContextId) == storage::name_rows::kIdBytes);
static_assert(static_cast<char>(keys::Table::kNames) == storage::name_rows::kFirstKey[0]);

Names::Entry entry_of(std::string_view name, std::string_view id) {
  return {std::string(name), Decoder(id).id<ContextId>()};
}

std::vector<Names::Entry> decode_bucket(std::string_view row) {
  std::vector<Names::Entry> entries;
  storage::name_rows::for_each_entry(
      row, [&](const auto& entry) { entries.push_back(entry_of(entry.name, entry.id)); });
  return entries;
}

}  // namespace

void fail_as_empty_prefix(std::string_view prefix) {
  fail(ErrorCode::kNotFound, "there is no context under {}; a prefix matches whole segments",
       in_quotes(prefix));
}

std::string Names::key_of(std::string_view name) const {
  const Digest hash = sha256({salt_.view(), own_name(name)});
  return keys::start(keys::Table::kNames).bytes(hash.view().substr(0, kBucketBytes)).take();
}

std::optional<ContextId> Names::find(std::string_view name) const {
  for (const Entry& entry : decode_bucket(store_.get(key_of(name)).value_or(""))) {
    if (entry.name != name) continue;
    ReadSet::add(entry.id);
    return entry.id;
  }
  ReadSet::add_absence();
  return std::nullopt;
}

void Names::assign(storage::Batch& batch, std::string_view name,
                   std::optional<ContextId> id) const {
  replace(batch, name, id ? std::optional(Entry{std::string(name), *id}) : std::nullopt);
}

void Names::rename(storage::Batch& batch, std::string_view from, std::string_view to,
                   const ContextId& id) const {
  if (key_of(from) == key_of(to)) return replace(batch, from, Entry{std::string(to), id});
  assign(batch, from, std::nullopt);
  assign(batch, to, id);
}

void Names::replace(storage::Batch& batch, std::string_view from,
                    const std::optional<Entry>& added) const {
  const std::string key = key_of(from);
  const std::optional<std::string> before = store_.get(key);
  Encoder bucket;
  for (const Entry& entry : decode_bucket(before.value_or(""))) {
    if (entry.name != from) storage::name_rows::append(bucket, {entry.name, entry.id.view()});
  }
  if (added) storage::name_rows::append(bucket, {added->name, added->id.view()});
  batch.require(key, before);
  std::string after = bucket.take();
  after.empty() ? batch.erase(key) : batch.put(key, std::move(after));
}

void Names::scan(std::string_view prefix, const std::string& after,
                 const std::function<bool(Entry)>& visit) const {
  ReadSet::add_absence();  // A listing also shows which contexts are not there.
  std::string folder(prefix);
  if (!folder.empty() && !folder.ends_with('/')) {
    // Names such as `a-1` sort between `a` and `a/1`, so the prefix itself is looked up separately.
    const std::optional<ContextId> id = prefix > after ? find(prefix) : std::nullopt;
    if (id && !visit({folder, *id})) return;
    folder += '/';
  }
  // Only `in_stored_order` asks for the hidden names, which sort last.
  store_.scan_names(std::max(folder, after + '\0'), [&](std::string_view name, auto id) {
    return name.starts_with(folder) && is_hidden_name(name) == is_hidden_name(prefix) &&
           visit(entry_of(name, id));
  });
}

std::vector<Names::Entry> Names::list(std::string_view prefix, const std::string& after,
                                      size_t count_max) const {
  std::vector<Entry> found;
  scan(prefix, after, [&](Entry entry) {
    found.push_back(std::move(entry));
    return found.size() < count_max;
  });
  return found;
}

void Names::for_each(std::string_view prefix,
                     const std::function<void(const Entry&)>& visit) const {
  scan(prefix, "", [&](const Entry& entry) {
    visit(entry);
    return true;
  });
}

Names::List Names::in_stored_order(std::string_view prefix, Hidden hidden) const {
  List all{.charge = MemoryCharge::for_this_call(budget_)};
  const auto add = [&](const Entry& entry) {
    if (is_hidden_name(entry.name) && hidden == Hidden::kSkip) return;
    if (!covers(prefix, own_name(entry.name))) return;
    all.charge.resize(all.charge.bytes() + sizeof(Entry) + entry.name.size());
    all.entries.push_back(entry);
  };
  if (prefix.empty()) {
    // The rows themselves have all names, so the index needn't be loaded.
    store_.for_each(keys::all_of(keys::Table::kNames), [&](auto, std::string_view row) {
      std::ranges::for_each(decode_bucket(row), add);
    });
  } else {
    store_.scan_names("", [](std::string_view first, auto) {
      if (first.empty()) Decoder::malformed();
      return false;
    });
    for_each(prefix, add);
    if (hidden == Hidden::kInclude) for_each(std::string(kHiddenPrefix).append(prefix), add);
  }
  std::ranges::sort(all.entries, {}, [](const Entry& entry) { return entry.id.view(); });
  return all;
}

size_t Names::count() const {
  size_t hidden = 0;
  for_each(kHiddenPrefix, [&](const Entry&) { ++hidden; });
  // The two counts are not from one snapshot.
  return std::max(store_.count_names(), hidden) - hidden;
}

}  // namespace ctxvc
