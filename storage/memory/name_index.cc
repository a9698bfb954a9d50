#include "storage/memory/name_index.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "storage/name_rows.h"

namespace ctxvc::storage {
namespace {

using name_rows::Entry;

constexpr size_t kPageBytes = 2048;  // A page is split at twice this size.
constexpr size_t kNodeBytes = 128;

}  // namespace

// Takes entries in order, and makes one page of them or, if they are too many, two.
void NameIndex::Pages::add(std::string page) {
  Encoder part;
  std::string_view last;
  const auto flush = [&] {
    std::string& kept = by_last_name[std::string(last)] = std::exchange(part, {}).take();
    kept.shrink_to_fit();
    bytes += kNodeBytes + last.size() + kept.size();
  };
  name_rows::for_each_entry(page, [&](const Entry& entry) {
    if (page.size() > 2 * kPageBytes && part.size() >= kPageBytes) flush();
    name_rows::append(part, entry);
    last = entry.name;
    ++names;
  });
  if (part.size() > 0) flush();
}

void NameIndex::Pages::change(const Update::Change& change) {
  auto place = by_last_name.lower_bound(change.name);
  if (place == by_last_name.end() && !by_last_name.empty()) --place;
  Encoder page;
  bool is_to_add = !change.id.empty();
  if (place != by_last_name.end()) {
    const auto old = by_last_name.extract(place);
    bytes -= kNodeBytes + old.key().size() + old.mapped().size();
    name_rows::for_each_entry(old.mapped(), [&](const Entry& entry) {
      if (entry.name >= change.name && std::exchange(is_to_add, false))
        name_rows::append(page, {change.name, change.id});
      if (entry.name != change.name) name_rows::append(page, entry);
      --names;
    });
  }
  if (is_to_add) name_rows::append(page, {change.name, change.id});
  add(page.take());
}

NameIndex::Pages NameIndex::read_all() {
  Encoder encoded;
  std::vector<size_t> offsets;
  rows_.for_each({name_rows::kFirstKey, name_rows::kEndKey}, [&](auto, std::string_view row) {
    name_rows::for_each_indexed(row, [&](const Entry& entry) {
      offsets.push_back(encoded.size());
      name_rows::append(encoded, entry);
    });
  });
  const std::string all = encoded.take();
  const auto entry_at = [&](size_t offset) {
    Decoder in(std::string_view(all).substr(offset));
    return Entry{in.text(), in.bytes(name_rows::kIdBytes)};
  };
  std::ranges::sort(offsets, {}, [&](size_t offset) { return entry_at(offset).name; });
  Pages pages;
  Encoder page;
  for (const size_t offset : offsets) {
    name_rows::append(page, entry_at(offset));
    if (page.size() >= kPageBytes) pages.add(std::exchange(page, {}).take());
  }
  pages.add(page.take());
  return pages;
}

// It leaves `pages_` unset if a range of the rows has been erased meanwhile.
void NameIndex::load() {
  const MutexLock one_loader(load_mutex_);
  {
    const MutexLock lock(mutex_);
    if (pages_) return;
    missed_.emplace();
  }
  const absl::Cleanup stop_collecting = [&] {
    const MutexLock lock(mutex_);
    missed_.reset();
  };
  Pages pages = read_all();
  const MutexLock lock(mutex_);
  if (!missed_) return;
  for (const Update::Change& change : *missed_) pages.change(change);
  memory_bytes_ = pages.bytes;
  pages_ = std::move(pages);
}

void NameIndex::scan_names(std::string_view first, const Reader::Visitor& visit) {
  std::string next(first);
  for (bool goes_on = true; goes_on;) {
    MutexLock lock(mutex_);
    if (!pages_) {
      lock.unlock();
      load();
      continue;
    }
    const auto place = pages_->by_last_name.lower_bound(next);
    if (place == pages_->by_last_name.end()) return;
    const auto [last, page] = *place;  // A copy, so that the visitor runs without the mutex.
    lock.unlock();
    name_rows::for_each_entry(page, [&](const Entry& entry) {
      if (goes_on && entry.name >= next) goes_on = visit(entry.name, entry.id);
    });
    next = last + '\0';
  }
}

size_t NameIndex::count_names() {
  for (;; load()) {
    const MutexLock lock(mutex_);
    if (pages_) return pages_->names;
  }
}

NameIndex::Update NameIndex::prepare(const Batch& batch) {
  Update update;
  std::map<std::string_view, std::string_view> last_rows;
  for (const auto& [kind, key, operand] : batch.writes) {
    if (kind == Batch::Write::kEraseRange) {
      if (key < name_rows::kEndKey && operand > name_rows::kFirstKey) update.erases_range = true;
    } else if (key.starts_with(name_rows::kFirstKey)) {
      last_rows[key] = operand;
    }
  }
  if (update.erases_range) return update;
  for (const auto& [key, row] : last_rows) {
    name_rows::for_each_indexed(rows_.get(key).value_or(""), [&](const Entry& entry) {
      update.changes.push_back({std::string(entry.name), ""});
    });
  }
  for (const auto& [key, row] : last_rows) {
    name_rows::for_each_indexed(row, [&](const Entry& entry) {
      update.changes.push_back({std::string(entry.name), std::string(entry.id)});
    });
  }
  return update;
}

void NameIndex::apply(const Update& update) {
  if (update.changes.empty() && !update.erases_range) return;
  const MutexLock lock(mutex_);
  if (update.erases_range) {
    pages_.reset();
    missed_.reset();
  }
  for (const Update::Change& change : update.changes) {
    if (pages_) {
      pages_->change(change);
    } else if (missed_) {
      missed_->push_back(change);
    }
  }
  memory_bytes_ = pages_ ? pages_->bytes : 0;
}

}  // namespace ctxvc::storage
