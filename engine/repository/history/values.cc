#include "engine/repository/history/values.h"

#include <algorithm>

#include "base/limits.h"
#include "engine/repository/format/erasure_rows.h"
#include "engine/repository/format/keys.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

size_t memory_of(const Value& value) {
  constexpr size_t kBookkeepingBytes = 112;
  return sizeof(Value) + value.bytes.capacity() + kBookkeepingBytes;
}

}  // namespace

const ValuePtr& Values::get(ValueId id) {
  if (const auto found = loaded_.find(id); found != loaded_.end()) return found->second;
  add_stored(id, require_stored(id));
  return loaded_.at(id);
}

Digest Values::digest_of(ValueId id) {
  if (const auto found = loaded_.find(id); found != loaded_.end()) return found->second->digest();
  Value value = require_stored(id);
  const Digest digest = value.digest();
  if (value.kind != Value::Kind::kBlob) add_stored(id, std::move(value));
  return digest;
}

Value Values::require_stored(ValueId id) const {
  std::optional<Value> value = stored(id);
  if (!value) {
    fail(ErrorCode::kDamaged, "value {}.{} is missing; run `verify`", raw(writer_of(id)),
         slot_of(id));
  }
  return std::move(*value);
}

void Values::prefetch(std::span<const ValueId> ids) {
  std::vector<ValueId> missing;
  for (const ValueId id : ids) {
    if (id != ValueId::kNone && !loaded_.contains(id)) missing.push_back(id);
  }
  if (missing.size() < 2) return;
  std::ranges::sort(missing);
  missing.erase(std::unique(missing.begin(), missing.end()), missing.end());

  const size_t memory_bytes_max = memory_bytes() + 2 * limits::kPageBytes;
  store_.get_many(keys_of(missing), [&](std::string_view key, std::string_view row) {
    add_stored(ValueId{keys::last_number(key)}, Value::decode(row));
    return memory_bytes() < memory_bytes_max;
  });
}

std::vector<std::string> Values::keys_of(std::span<const ValueId> ids) const {
  std::vector<std::string> rows;
  rows.reserve(ids.size());
  for (const ValueId id : ids) rows.push_back(keys::of(context_, keys::Row::kValue, id));
  return rows;
}

std::optional<Value> Values::stored(ValueId id) const {
  const auto row = store_.get(keys::of(context_, keys::Row::kValue, id));
  return row ? std::optional(Value::decode(*row)) : std::nullopt;
}

void Values::for_each_stored(const Visit& visit) const {
  // Scan in chunks, because an open scan delays the purging of files.
  storage::Range rest = keys::under(keys::of(context_, keys::Row::kValue));
  for (size_t bytes = limits::kPageBytes; bytes >= limits::kPageBytes;) {
    bytes = 0;
    store_.scan(storage::Range(rest), [&](std::string_view key, std::string_view row) {
      visit(ValueId{keys::last_number(key)}, Value::decode(row));
      rest.first.assign(key).push_back('\0');
      bytes += row.size();
      return bytes < limits::kPageBytes;
    });
  }
}

void Values::for_each_stored(std::span<const ValueId> ids, const Visit& visit) const {
  while (!ids.empty()) ids = for_a_page_of_stored(ids, visit);
}

std::span<const ValueId> Values::for_a_page_of_stored(std::span<const ValueId> ids,
                                                      const Visit& visit) const {
  constexpr size_t kValuesPerPageMax = 16'384;
  const std::span<const ValueId> some = ids.first(std::min(ids.size(), kValuesPerPageMax));
  size_t passed = some.size();
  size_t bytes = 0;
  store_.get_many(keys_of(some), [&](std::string_view key, std::string_view row) {
    const ValueId id{keys::last_number(key)};
    visit(id, Value::decode(row));
    if ((bytes += row.size()) < limits::kPageBytes) return true;
    passed = std::ranges::upper_bound(some, id) - some.begin();
    return false;
  });
  return ids.subspan(passed);
}

void Values::set_pending_erasures(std::vector<PendingErasure> pending_erasures) {
  const auto has_cuts = [](const PendingErasure& pending) {
    return !pending.erasure.pending_cuts.empty();
  };
  cuts_made_ = std::ranges::any_of(pending_erasures, has_cuts)
                   ? cuts_made(read_erasures(store_, context_))
                   : decltype(cuts_made_)();
  pending_erasures_ = std::move(pending_erasures);
  clear();
}

const Cuts& Values::cuts_made_in(ValueId id) const {
  static const Cuts kNone;
  const auto found = cuts_made_.find(id);
  return found != cuts_made_.end() ? found->second : kNone;
}

std::optional<Value> Values::as_if_erased(ValueId id, const Value& stored) const {
  if (stored.gone()) return std::nullopt;
  Cuts all;
  for (const PendingErasure& pending : pending_erasures_) {
    const auto cuts = pending.erasure.pending_cuts.find(id);
    const bool is_cut = cuts != pending.erasure.pending_cuts.end();
    if (std::ranges::binary_search(pending.erasure.whole, id) || (is_cut && cuts->second.empty())) {
      return tombstone_of(stored);
    }
    if (is_cut) all = joined(std::move(all), cuts->second);
  }
  return all.empty() ? std::nullopt : std::optional(cut_further(stored, cuts_made_in(id), all));
}

void Values::add_stored(ValueId id, Value value) {
  std::optional<Value> left = as_if_erased(id, value);
  add(id, std::move(left ? *left : value));
}

void Values::add(ValueId id, Value value) {
  memory_.force(memory_bytes() + memory_of(value));
  loaded_.emplace(id, std::make_shared<const Value>(std::move(value)));
}

std::shared_ptr<const void> Values::find_untyped(ValueId id, const std::string& recipe) const {
  const auto all = derived_.find(id);
  if (all == derived_.end()) return nullptr;
  const auto found = all->second.by_recipe.find(recipe);
  return found != all->second.by_recipe.end() ? found->second : nullptr;
}

void Values::add_derived(ValueId id, const std::string& recipe, std::shared_ptr<const void> made,
                         size_t bytes) {
  constexpr size_t kBookkeepingBytes = 160;
  bytes += recipe.size() + kBookkeepingBytes;
  memory_.force(memory_bytes() + bytes);
  Derived& all = derived_[id];
  all.by_recipe.emplace(recipe, std::move(made));
  all.memory_bytes += bytes;
}

void Values::remove(ValueId id) {
  if (const auto entry = derived_.extract(id))
    memory_.force(memory_bytes() - entry.mapped().memory_bytes);
  if (const auto entry = loaded_.extract(id))
    memory_.force(memory_bytes() - memory_of(*entry.mapped()));
}

void Values::clear() {
  loaded_ = decltype(loaded_)();
  derived_ = decltype(derived_)();
  memory_.force(0);
}

}  // namespace ctxvc
