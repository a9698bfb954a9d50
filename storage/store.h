#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Ordered bytes in, bytes out. Keys may be copied to places that `purge` doesn't reach, such as
// a manifest, so they must hold nothing of a user's.
namespace ctxvc::storage {

// The keys from `first` up to, but without, `end`.
struct Range {
  std::string first;
  std::string end;
};

// Writes that take effect together, in this order, if every condition holds.
struct Batch {
  struct Write {
    enum Kind { kPut, kErase, kEraseRange } kind;
    std::string key;
    std::string operand;  // The value, or the range's end.
  };
  struct Condition {
    std::string key;
    std::optional<std::string> value;  // Empty: the key must be absent.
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
  // The opaque id of the one context that all its rows belong to, its index rows included. Empty
  // for rows of the store itself.
  std::string owner;
  bool makes_room = false;  // It deletes or erases, so it may use the space that is held back.
};

// Thread-safe. Every call throws kDamaged on bytes that fail their checksum, and kUnavailable on
// any other fault of the medium.
class Reader {
 public:
  // Returns whether to go on. The views last until it returns. It must not call `purge`.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~Reader() = default;

  virtual std::optional<std::string> get(std::string_view key) = 0;
  // Visits those of `keys` that exist. They must be in ascending order.
  virtual void get_many(std::span<const std::string> keys, const Visitor& visit) = 0;
  // Visits a range in ascending order, as of one moment; in a shared store, one for each stretch.
  virtual void scan(const Range& range, const Visitor& visit) = 0;
};

class Store : public Reader {
 public:
  // Makes the batch visible at once, and durable by the next `sync`. Returns false, and writes
  // nothing, if a condition fails. A crash keeps a prefix of the batches, each of them whole.
  [[nodiscard]] virtual bool write(const Batch& batch) = 0;
  // Returns once all that is visible is durable; concurrent callers share the wait. Throws
  // kOutcomeUnknown if it can't tell.
  virtual void sync() = 0;
  virtual bool is_synced() = 0;

  // Returns once no file (if shared: no row) holds bytes erased or overwritten in these ranges.
  virtual void purge(std::span<const Range> ranges) = 0;
  virtual uint64_t disk_bytes() = 0;
  // An estimate of the range's share of that.
  virtual uint64_t disk_bytes(const Range& range) = 0;
  // Why writes are refused at the moment, if they are.
  virtual std::optional<std::string> write_obstacle() = 0;

  // The store as it is now. `purge` waits for the snapshots that are older than it.
  virtual std::unique_ptr<Reader> snapshot() = 0;

  // Whether others write to it too. It is then across a network, so any call may take long.
  virtual bool is_shared() const { return false; }
  // Which run of a shared store's server the newest connection has met. A failover can lose writes
  // that readers have seen, but only between runs. It is current only after a read or a write.
  virtual uint32_t server_run_id() const { return 0; }
  // Tells a shared store from one that was made from its dump, but not from its own standby.
  virtual std::string identity() { return {}; }
  // Has `notice` called, on a thread of the store's, soon after another has written a batch, with
  // its owner; or with nothing if some may have been missed. It is a hint that can be lost, so no
  // answer may depend on it. Null stops it, and returns once no call is running.
  using Notice = std::function<void(std::string_view owner)>;
  virtual void listen(const Notice& /*notice*/) {}
};

}  // namespace ctxvc::storage
