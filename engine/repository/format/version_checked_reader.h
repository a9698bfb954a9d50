#pragma once

#include <optional>

#include "engine/repository/objects/save_version.h"
#include "storage/store.h"

namespace ctxvc {

// Reads one context's rows consistently without holding its lock, or while other daemons write.
// Each read also reads the header, and throws `ConcurrentChange` if rows have been altered or
// removed since the version that the reader started from. So a row that a drop, a trim or an
// erasure has removed is never mistaken for damage, and rows of two versions are never mixed. Not
// thread-safe.
class VersionCheckedReader final : public storage::Reader {
 public:
  VersionCheckedReader(storage::Reader& store, const ContextId& context)
      : store_(store), context_(context) {}

  // Sets the version that reads are checked against. Until the first call, reads are not checked.
  void start_from(const SaveVersion& stored) { known_ = stored; }
  // Whether a read has failed. Any rows that it visited before it failed can't be trusted.
  bool has_failed() const { return has_failed_; }

  std::optional<std::string> get(std::string_view key) override;
  void get_many(std::span<const std::string> keys, const Visitor& visit) override;
  void scan(const storage::Range& range, const Visitor& visit) override;

 private:
  void check(const std::optional<std::string>& header);
  void check_after(const std::function<void()>& read);

  storage::Reader& store_;
  ContextId context_;
  std::optional<SaveVersion> known_;
  bool has_failed_ = false;
};

}  // namespace ctxvc
