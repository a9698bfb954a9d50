#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "storage/store.h"

namespace ctxvc::storage {

// The names in a store's name rows, in order and in memory. The first use reads all the rows, and
// writers don't wait for that. Thread-safe.
class NameIndex {
 public:
  // What a batch does to the names.
  struct Update {
    struct Change {
      std::string name;
      std::string id;  // Empty if the name is removed.
    };
    std::vector<Change> changes;
    bool erases_range = false;
  };

  // The rows must outlive the index.
  explicit NameIndex(Reader& rows) : rows_(rows) {}

  // These two are as in `Store`.
  void scan_names(std::string_view first, const Reader::Visitor& visit);
  size_t count_names();
  size_t memory_bytes() const { return memory_bytes_; }

  // Call `prepare` before writing the batch, and `apply` once it is written. No other batch may
  // write the same rows in between.
  Update prepare(const Batch& batch);
  void apply(const Update& update);

 private:
  // A tree with a node for each name would take three times the memory. So neighbouring names share
  // a page, which is encoded as a name row is.
  struct Pages {
    void change(const Update::Change& change);
    void add(std::string page);

    std::map<std::string, std::string, std::less<>> by_last_name;
    size_t names = 0;
    size_t bytes = 0;
  };

  void load();
  Pages read_all();

  Reader& rows_;
  Mutex load_mutex_ ACQUIRED_BEFORE(mutex_);
  Mutex mutex_;
  std::optional<Pages> pages_ GUARDED_BY(mutex_);
  // While the rows are being read, the changes that the reader may have missed.
  std::optional<std::vector<Update::Change>> missed_ GUARDED_BY(mutex_);
  std::atomic<size_t> memory_bytes_ = 0;
};

}  // namespace ctxvc::storage
