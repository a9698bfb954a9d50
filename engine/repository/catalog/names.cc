#include "engine/repository/catalog/names.h"

#include <algorithm>

#include "base/crypto.h"
#include "engine/repository/format/keys.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

constexpr size_t kBucketBytes = 3;

std::vector<Names::Entry> decode_bucket(std::string_view row) {
  std::vector<Names::Entry> entries;
  for (Decoder in(row); !in.done();) {
    entries.push_back({std::string(in.text()), in.id<ContextId>()});
  }
  return entries;
}

template <typename Visit>
void scan_names(storage::Reader& store, Visit visit) {
  store.for_each(keys::all_of(keys::Table::kNames), [&](std::string_view, std::string_view row) {
    for (Names::Entry& entry : decode_bucket(row)) visit(entry);
  });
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
    if (entry.name == name) return entry.id;
  }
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
    if (entry.name != from) bucket.text(entry.name).bytes(entry.id.view());
  }
  if (added) bucket.text(added->name).bytes(added->id.view());
  batch.require(key, before);
  std::string after = bucket.take();
  after.empty() ? batch.erase(key) : batch.put(key, std::move(after));
}

void Names::changed(const std::string& name, std::optional<ContextId> id) {
  const MutexLock lock(mutex_);
  if (!sorted_) return;
  sorted_->erase(name);
  if (id) sorted_->emplace(name, *id);
}

std::vector<Names::Entry> Names::list(std::string_view prefix, const std::string& after,
                                      size_t count_max) {
  // Only `in_stored_order` asks for the hidden names, which sort last.
  const auto is_listed = [&](std::string_view name) {
    return covers(prefix, name) && is_hidden_name(name) == is_hidden_name(prefix);
  };
  decltype(sorted_)::value_type all;
  if (store_.is_shared()) {
    // Other daemons add and drop names, so the names can't be cached.
    scan_names(store_, [&](Entry& entry) {
      if (entry.name <= after || !is_listed(entry.name)) return;
      all.emplace(std::move(entry.name), entry.id);
      if (all.size() > count_max) all.erase(std::prev(all.end()));
    });
    std::vector<Entry> found;
    found.reserve(all.size());
    for (const auto& [name, id] : all) found.push_back({name, id});
    return found;
  }
  const MutexLock lock(mutex_);
  if (!sorted_) {
    scan_names(store_, [&](const Entry& entry) { all.emplace(entry.name, entry.id); });
    sorted_ = std::move(all);
  }
  std::vector<Entry> found;
  if (const auto exact = sorted_->find(prefix);
      exact != sorted_->end() && !prefix.ends_with('/') && exact->first > after) {
    found.push_back({exact->first, exact->second});
  }
  std::string folder(prefix);
  if (!folder.empty() && !folder.ends_with('/')) folder += '/';
  for (auto each = after < folder ? sorted_->lower_bound(folder) : sorted_->upper_bound(after);
       each != sorted_->end() && is_listed(each->first) && found.size() < count_max; ++each) {
    found.push_back({each->first, each->second});
  }
  return found;
}

std::vector<Names::Entry> Names::in_stored_order(std::string_view prefix, Hidden hidden) {
  std::vector<Entry> entries;
  for_each(prefix, [&](const Entry& entry) { entries.push_back(entry); });
  if (hidden == Hidden::kInclude) {
    for_each(std::string(kHiddenPrefix).append(prefix), [&](const Entry& entry) {
      if (covers(prefix, own_name(entry.name))) entries.push_back(entry);
    });
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) { return entry.id.view(); });
  return entries;
}

size_t Names::count() {
  if (store_.is_shared()) {
    size_t count = 0;
    scan_names(store_, [&](const Entry& it) { count += is_hidden_name(it.name) ? 0 : 1; });
    return count;
  }
  list("", "", 0);  // This fills `sorted_`.
  const MutexLock lock(mutex_);
  return sorted_->size() - std::distance(sorted_->lower_bound(kHiddenPrefix), sorted_->end());
}

void Names::for_each(std::string_view prefix, const std::function<void(const Entry&)>& visit) {
  // On a shared store each call of `list` scans every name, so list them all in one call.
  const size_t stretch = store_.is_shared() ? SIZE_MAX : 256;
  for (auto some = list(prefix, "", stretch); !some.empty();) {
    for (const Entry& entry : some) visit(entry);
    if (store_.is_shared()) return;
    some = list(prefix, some.back().name, stretch);
  }
}

}  // namespace ctxvc
