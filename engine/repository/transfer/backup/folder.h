#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/time.h"
#include "engine/repository/objects/ids.h"
#include "engine/repository/transfer/backup/file.h"
#include "storage/store.h"

namespace ctxvc::backup {

// The same in every copy of a store.
using StoreId = FixedBytes<32, struct StoreTag>;
// Throws kFailed if the store is not one of ours.
StoreId id_of(storage::Reader& store);

// A compressed file that is named by its hash, and so never changes. Backups share them.
struct Blob {
  Digest digest;
  uint64_t bytes = 0;

  auto operator<=>(const Blob&) const = default;
};

// Rows of contexts, and the list of whose they are.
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
  std::vector<Pack> packs;   // Of two rows with one key, the later holds.

  std::set<Blob> blobs() const;
  uint64_t bytes() const;
};

// The backups of one store, locked while this lives: by one writer, or by any number of readers.
// Both constructors throw kUnavailable if that lock is taken. Not thread-safe.
class Folder {
 public:
  // To read. Throws kInvalid if `path` is not a folder of backups.
  explicit Folder(const std::string& path);
  // To write. Starts one if `path` is missing or empty, and throws kInvalid if it holds anything
  // but this store's backups.
  Folder(const std::string& path, const StoreId& store);

  const std::string& path() const { return path_; }
  const StoreId& store() const { return store_; }
  std::string ledger_path() const;

  // Of its backups, oldest first.
  std::vector<uint64_t> numbers() const;
  // These two throw kDamaged, naming the file.
  Manifest manifest(uint64_t number) const;
  std::string get(const Blob& blob) const;
  // Whether the file is there at its full size. It is not read.
  bool has(const Blob& blob) const;

  // Writes nothing if the folder has these bytes, intact.
  Blob put(std::string_view bytes);
  uint64_t bytes_added() const { return bytes_added_; }
  // From here on the backup exists.
  void publish(const Manifest& manifest);
  // Removes all but the newest `keep` backups, or none if that is zero, and then the blobs that no
  // backup uses. Returns how many backups went.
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
