#include "storage/rocksdb/purge_fences.h"

#include <algorithm>

namespace ctxvc::storage {
namespace {

// The contexts' keys sort before this, with the newest context last. The indexes' keys sort after.
constexpr char kIndexesFirst[] = "D";

class Partitioner final : public rocksdb::SstPartitioner {
 public:
  explicit Partitioner(std::vector<std::string> fences) : fences_(std::move(fences)) {}

  const char* Name() const override { return "PurgeFences"; }

  rocksdb::PartitionerResult ShouldPartition(const rocksdb::PartitionerRequest& request) override {
    return are_apart(*request.prev_user_key, *request.current_user_key) ? rocksdb::kRequired
                                                                        : rocksdb::kNotRequired;
  }
  bool CanDoTrivialMove(const rocksdb::Slice& smallest, const rocksdb::Slice& largest) override {
    return !are_apart(smallest, largest);
  }

 private:
  bool are_apart(const rocksdb::Slice& low, const rocksdb::Slice& high) const {
    const auto fence = std::upper_bound(fences_.begin(), fences_.end(), low.ToStringView());
    return fence != fences_.end() && *fence <= high.ToStringView();
  }

  std::vector<std::string> fences_;
};

}  // namespace

void PurgeFences::put_around(std::span<const Range> ranges) {
  const MutexLock lock(mutex_);
  fences_.clear();
  for (const Range& range : ranges) fences_.insert(fences_.end(), {range.first, range.end});
  std::ranges::sort(fences_);
}

std::unique_ptr<rocksdb::SstPartitioner> PurgeFences::CreatePartitioner(
    const rocksdb::SstPartitioner::Context& context) const {
  const MutexLock lock(mutex_);
  // The last level gets only the permanent fence. Small files would stay there for good, and there
  // is no lower level whose rewriting they could avoid.
  std::vector<std::string> fences;
  if (context.output_level != last_level_) fences = fences_;
  fences.emplace(std::ranges::upper_bound(fences, kIndexesFirst), kIndexesFirst);
  return std::make_unique<Partitioner>(std::move(fences));
}

}  // namespace ctxvc::storage
