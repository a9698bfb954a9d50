#include "engine/repository/history/version_cache.h"

#include <algorithm>
#include <bit>

namespace ctxvc {
namespace {

constexpr size_t kHeadsMax = 256;
constexpr size_t kRecentMax = 12;
constexpr size_t kLandmarksMax = 16;
constexpr size_t kMergedBasesMax = 16;

// Rough heap sizes, allocator's overhead included.
constexpr size_t kVersionBytes = 640;
constexpr size_t kNodeBytes = 112;
constexpr size_t kFactBytes = 400;

template <typename Item>
void push_bounded(std::vector<Item>& list, Item item, size_t size_max) {
  if (list.size() == size_max) list.erase(list.begin());
  list.push_back(std::move(item));
}

}  // namespace

template <typename Match>
VersionPtr VersionCache::find_if(Match match) const {
  for (auto head = heads_.rbegin(); head != heads_.rend(); ++head) {
    if (match(*head->version->commit)) return head->version;
  }
  for (const auto* list : {&recent_, &landmarks_}) {
    for (auto version = list->rbegin(); version != list->rend(); ++version) {
      if (match(*(*version)->commit)) return *version;
    }
  }
  return nullptr;
}

VersionPtr VersionCache::find(Serial serial) const {
  return find_if([&](const Commit& commit) { return commit.serial == serial; });
}

VersionPtr VersionCache::find(const CommitId& id) const {
  return find_if([&](const Commit& commit) { return commit.id == id; });
}

void VersionCache::keep_head(Serial branch, VersionPtr version) {
  release_head(branch);
  push_bounded(heads_, {branch, std::move(version)}, kHeadsMax);
}

void VersionCache::release_head(Serial branch) {
  memory_bytes_.reset();
  const auto head = std::ranges::find(heads_, branch, &Head::branch);
  if (head == heads_.end()) return;
  push_bounded(recent_, std::move(head->version), kRecentMax);
  heads_.erase(head);
}

void VersionCache::keep_landmark(VersionPtr version) {
  memory_bytes_.reset();
  std::erase(landmarks_, version);
  push_bounded(landmarks_, std::move(version), kLandmarksMax);
}

void VersionCache::keep_merged(MergedBases merged) {
  memory_bytes_.reset();
  push_bounded(merged_bases_, std::move(merged), kMergedBasesMax);
}

size_t VersionCache::memory_bytes() const {
  if (memory_bytes_) return *memory_bytes_;
  size_t total = 0;
  std::array<Serial, kHeadsMax + kRecentMax + kLandmarksMax> counted;
  auto* counted_end = counted.begin();
  const auto add = [&](const Version& version, uint64_t own_entries) {
    const State& state = version.state;
    // Count what the version doesn't share: the entries that it changed, and the tree's path to
    // them.
    total += kVersionBytes + std::max(version.commit->changes.size(), own_entries) * kFactBytes +
             std::bit_width(state.size()) * kNodeBytes;
    if (std::find(counted.begin(), counted_end, version.family) != counted_end) return;
    *counted_end++ = version.family;
    total += state.messages().size() * kNodeBytes + state.facts().size() * kFactBytes;
  };
  for (auto head = heads_.rbegin(); head != heads_.rend(); ++head) {
    add(*head->version, std::min(head->version->drift, head->version->state.size()));
  }
  for (const auto* list : {&recent_, &landmarks_}) {
    for (auto each = list->rbegin(); each != list->rend(); ++each) add(**each, 0);
  }
  for (const MergedBases& merged : merged_bases_) total += merged.names.size() * kFactBytes;
  memory_bytes_ = total;
  return total;
}

void VersionCache::keep_only(Serial serial) {
  VersionPtr kept = find(serial);
  *this = {};
  if (kept) keep_landmark(std::move(kept));
}

}  // namespace ctxvc
