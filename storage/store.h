#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// An ordered key-value store of bytes. Keys must hold no user data, because a back end may copy
// them to places that `purge` doesn't rewrite, such as RocksDB's manifest.
namespace ctxvc::storage {

// The half-open range of keys [first, end).
struct Range {
  std::string first;
  std::string end;
};

// An atomic, conditional write. If every condition holds, all the writes are applied, in order.
struct Batch {
  struct Write {
    enum Kind { kPut, kErase, kEraseRange } kind;
    std::string key;
    std::string operand;  // The value of a put, or the end of an erased range.
  };
  struct Condition {
    std::string key;
    // The value that the key must have. If empty, it must be absent.
    std::optional<std::string> value;
  };

  void put(std::string key, std::string value) {
    writes.push_back({Write::kPut, std::move(key), std::move(value)});
  }
  void erase(std::string key) { writes.push_back({Write::kErase, std::move(key), {}}); }
  void erase(Range range) {
    writes.push_back({Write::kEraseRange, std::move(range.first), std::move(range.end)});
  }
  void require(std::string key, std::optional<std::string> value) {
    conditions.push_back({std::move(key), std::move(value)});
  }

  std::vector<Write> writes;
  std::vector<Condition> conditions;
  // The opaque id of the context that all of the batch's rows belong to, including its index rows.
  // Empty if the rows belong to the store as a whole.
  std::string owner;
  // Set if the batch leads to free space, as a drop or an erasure does. It may then use the disk
  // space that the store keeps in reserve.
  bool makes_room = false;
  // The batch is refused unless the disk also has room for writes of this many bytes.
  uint64_t bytes_to_follow = 0;
};

// Read access to a store or to a snapshot of one. Thread-safe. Every call throws kDamaged on bytes
// that fail their checksum, and kUnavailable on any other I/O error.
class Reader {
 public:
  // Called for each row, and returns whether to continue. `key` and `value` are valid only until it
  // returns. It must not call `purge`.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~Reader() = default;

  virtual std::optional<std::string> get(std::string_view key) = 0;
  // Visits those of `keys` that exist. `keys` must be in ascending order.
  virtual void get_many(std::span<const std::string> keys, const Visitor& visit) = 0;
  // Visits the rows of a range in ascending order, from one snapshot. A shared store reads a long
  // range in chunks, and only each chunk is from one snapshot.
  virtual void scan(const Range& range, const Visitor& visit) = 0;

  // Like `scan`, for a `visit` that returns nothing and sees every row.
  template <typename Visit>
  void for_each(const Range& range, const Visit& visit) {
    scan(range, [&](std::string_view key, std::string_view value) {
      visit(key, value);
      return true;
    });
  }
  bool has_any(const Range& range) {
    bool found = false;
    scan(range, [&](std::string_view, std::string_view) {
      found = true;
      return false;
    });
    return found;
  }
};

class Store : public Reader {
 public:
  // Makes the batch visible at once, and durable by the next `sync`. Returns false, and writes
  // nothing, if a condition fails. After a crash, the store holds a prefix of the batches that were
  // written, and never part of a batch.
  [[nodiscard]] virtual bool write(const Batch& batch) = 0;
  // Returns once every visible write is durable. Concurrent callers share one sync (group commit).
  // Throws kOutcomeUnknown if it can't tell whether the writes are durable.
  virtual void sync() = 0;
  virtual bool is_synced() = 0;
  // Whether the visible batches of this `Batch::owner` are durable, and those that have no owner.
  // It may say no when they are, but not once the whole store is synced.
  virtual bool is_synced_for(std::string_view /*owner*/) { return is_synced(); }

  // Visits the names in the name rows (see name_rows.h), from `first` on and in ascending order,
  // each with its id. It costs what it visits, and may or may not see the writes that are made
  // meanwhile.
  virtual void scan_names(std::string_view first, const Visitor& visit) = 0;
  virtual size_t count_names() = 0;
  // The memory that the order of the names takes.
  virtual size_t names_memory_bytes() const { return 0; }

  // Returns once the bytes that were erased or overwritten in these ranges have left the store's
  // files. On a shared store, those are the files of its tables, and not the server's log.
  virtual void purge(std::span<const Range> ranges) = 0;
  virtual uint64_t disk_bytes() = 0;
  // An estimate of how much of `disk_bytes()` the range takes.
  virtual uint64_t disk_bytes(const Range& range) = 0;
  // Why writes are refused at the moment, if they are.
  virtual std::optional<std::string> write_obstacle() = 0;

  // A consistent snapshot of the store. `purge` waits for every snapshot that was opened before it.
  virtual std::unique_ptr<Reader> snapshot() = 0;

  // Whether other daemons write to the store too. A shared store is reached over a network, so any
  // call may be slow.
  virtual bool is_shared() const { return false; }
  // Identifies the run, from start to stop, of the shared store's server that the newest connection
  // reached. A failover can lose writes that readers have already seen, but then this id changes
  // too. It is up to date only after a read or a write.
  virtual uint32_t server_run_id() const { return 0; }
  // Identifies a shared store. A database that was loaded from its dump has a different identity,
  // and its own standby has the same one.
  virtual std::string identity() { return {}; }
  // How far a shared store's server has written its own log, which `purge` can't reach.
  virtual std::string log_position() { return {}; }
  // Registers `notice` to be called, on one of the store's threads, soon after another daemon
  // writes a batch. The argument is the batch's `owner`, or is empty if some batches may have been
  // missed. Notices are hints and can be lost, so correctness must not depend on them. Passing null
  // unregisters the callback, and waits for any running call to return.
  using Notice = std::function<void(std::string_view owner)>;
  virtual void listen(const Notice& /*notice*/) {}
};

}  // namespace ctxvc::storage
