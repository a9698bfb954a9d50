#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "engine/repository/objects/ids.h"
#include "engine/repository/transfer/backup/file.h"
#include "storage/store.h"

namespace ctxvc::backup {

// Identifies a store. It is the same in every copy of the store.
using StoreId = FixedBytes<32, struct StoreTag>;
// Throws kFailed if the store is not one of ours.
StoreId id_of(storage::Reader& store);

// A compressed file that is named by its hash, and so never changes. Backups share them.
struct Blob {
  Digest digest;
  uint64_t bytes = 0;

  auto operator<=>(const Blob&) const = default;
};

// A blob of contexts' rows, and a blob that lists those contexts.
struct Pack {
  Blob rows;
  Blob index;
  uint64_t raw_bytes = 0;  // Of the rows, before compression.
};

// One backup.
struct Manifest {
  uint64_t number = 0;
  Time time;
  uint64_t contexts = 0;
  std::vector<Blob> tables;  // The rows that belong to no context.
  std::vector<Pack> packs;   // If two packs have a row with the same key, the later one wins.

  std::set<Blob> blobs() const;
  uint64_t bytes() const;
};

// A folder of one store's backups. This object locks it, exclusively for a writer and shared for a
// reader. Both constructors throw kUnavailable if a conflicting lock is held. Not thread-safe.
class Folder {
 public:
  // Opens the folder for reading. Throws kInvalid if `path` is not a folder of backups.
  explicit Folder(const std::string& path);
  // Opens the folder for writing, and sets it up if it is missing or empty. Throws kInvalid if it
  // holds anything but this store's backups.
  Folder(const std::string& path, const StoreId& store);

  const std::string& path() const { return path_; }
  const StoreId& store() const { return store_; }
  std::string ledger_path() const;

  // The numbers of the folder's backups, oldest first.
  std::vector<uint64_t> numbers() const;
  // These two throw kDamaged, naming the file.
  Manifest manifest(uint64_t number) const;
  std::string get(const Blob& blob) const;
  // Whether the file is there at its full size. It is not read.
  bool has(const Blob& blob) const;

  // Stores the bytes as a blob. Writes nothing if the folder already has an intact copy.
  Blob put(std::string_view bytes);
  uint64_t bytes_added() const { return bytes_added_; }
  // Writes the manifest, which is the step that makes the backup exist.
  void publish(const Manifest& manifest);
  // Removes all but the newest `keep` backups, or none if `keep` is zero, and then the blobs that
  // no backup uses. Returns how many backups it removed.
  uint64_t prune(size_t keep);

 private:
  std::string path_of(const Blob& blob) const;
  std::string manifest_path(uint64_t number) const;
  void lock(bool exclusive);
  void remove_unused_blobs();

  std::string path_;
  File lock_;
  StoreId store_;
  uint64_t bytes_added_ = 0;
};

}  // namespace ctxvc::backup
