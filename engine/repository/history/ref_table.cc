#include "engine/repository/history/ref_table.h"

#include <utility>

#include "engine/repository/format/keys.h"
#include "storage/store.h"

namespace ctxvc {

RefTable::RefTable(storage::Reader& store, const ContextId& context) : store_(&store) {
  auto [first, end] = keys::under(keys::of(context, keys::Row::kRef));
  unread_.emplace(std::move(first), std::move(end));
  constexpr size_t kReadAtOnce = 32;
  read(kReadAtOnce);
  find(kMainBranch);
}

void RefTable::read(size_t count_max) const {
  decltype(unread_) rest;
  store_->scan({unread_->first, unread_->second}, [&](std::string_view key, std::string_view row) {
    if (count_max-- == 0) {
      rest = {std::string(key), unread_->second};
      return false;
    }
    const Ref ref = Ref::decode(Serial{keys::last_number(key)}, row);
    by_name_.emplace(ref.name, ref);
    return true;
  });
  unread_ = std::move(rest);
}

const RefTable::ByName& RefTable::all() const {
  if (unread_) read(SIZE_MAX);
  return by_name_;
}

const Ref* RefTable::find(std::string_view name) const {
  if (unread_ && !by_name_.contains(name)) all();
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &found->second : nullptr;
}

const RefTable::ByHead& RefTable::by_head() const {
  if (!by_head_) {
    ByHead made;
    for (const auto& [name, ref] : all()) made[{ref.head, name}] = &ref;
    by_head_ = std::move(made);
  }
  return *by_head_;
}

std::vector<const Ref*> RefTable::at(Serial head, Time now) const {
  std::vector<const Ref*> refs;
  for (auto each = by_head().lower_bound({head, ""});
       each != by_head().end() && each->second->head == head; ++each) {
    if (now < each->second->lease.expires_at()) refs.push_back(each->second);
  }
  return refs;
}

Serial RefTable::head_before(Serial bound, Time now) const {
  for (auto each = by_head().lower_bound({bound, ""}); each != by_head().begin();) {
    const Ref& ref = *(--each)->second;
    if (now < ref.lease.expires_at()) return ref.head;
  }
  return Serial::kNone;
}

Serial RefTable::put(Ref ref) {
  // If this replaces a ref under a new serial, read all refs first. A later lazy read must not meet
  // a row that this table has written.
  if (const Ref* old = find(ref.name); old != nullptr && old->serial != ref.serial) all();
  auto& [name, entry] = *by_name_.try_emplace(ref.name).first;
  if (by_head_) {
    by_head_->erase({entry.head, name});
    (*by_head_)[{ref.head, name}] = &entry;
  }
  return std::exchange(entry, std::move(ref)).serial;
}

void RefTable::erase(const Ref& ref) {
  if (by_head_) by_head_->erase({ref.head, ref.name});
  by_name_.erase(by_name_.find(ref.name));
}

size_t RefTable::memory_bytes() const {
  constexpr size_t kRefBytes = 256;
  return by_name_.size() * kRefBytes;
}

}  // namespace ctxvc
