#pragma once

#include <functional>
#include <map>
#include <optional>

#include "engine/repository/format/keys.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/transfer/backup/folder.h"

// Reads and writes the rows in a backup's blobs.
namespace ctxvc::backup {

using keys::context_of;
using keys::row_of;

using RowVisitor = std::function<void(std::string_view key, std::string_view value)>;

void for_each_row(const Folder& folder, const Blob& blob, const RowVisitor& visit);

// How much of a context a backup has copied: the `mark` of docs/format.md. contexts.h explains the
// hashes.
struct Extent {
  Digest head;
  Digest past;
  Digest anchor;
  Serial last_serial{};
  Serial last_commit{};
  ValueId last_value{};
  uint64_t imported = 0;
};

// The contexts that a pack has rows of. One whose rows go on in the next pack has no extent.
using Index = std::map<ContextId, std::optional<Extent>>;
Index read_index(const Folder& folder, const Pack& pack);

// The latest extent of each context in a backup.
using Extents = std::map<ContextId, Extent>;
Extents read_extents(const Folder& folder, const Manifest& manifest);

// Copies the rows that belong to no context. Unchanged rows produce the same blobs as before, so
// backups share them.
std::vector<Blob> copy_tables(storage::Reader& store, Folder& folder);

// Gathers rows for one blob.
class RowWriter {
 public:
  void add(std::string_view key, std::string_view value);
  size_t bytes() const { return rows_.size(); }
  bool is_full() const;
  // Writes the gathered rows as a blob, and empties the writer.
  Blob flush(Folder& folder);

 private:
  std::string rows_;
  std::string last_key_;
};

// Makes a backup's list of packs.
class PackWriter {
 public:
  explicit PackWriter(Folder& folder) : folder_(folder) {}

  // Reuses an earlier backup's packs. A pack that has rows of the `discarded` contexts is rewritten
  // without them. The others are shared with that backup, unless they are small enough to be worth
  // merging. Call this first.
  void carry_over(const std::vector<Pack>& packs, const std::set<ContextId>& discarded);

  void add(std::string_view key, std::string_view value);
  // Call this after adding the context's rows.
  void set_extent(const ContextId& context, const Extent& extent) { index_[context] = extent; }

  std::vector<Pack> finish();

 private:
  void flush();

  Folder& folder_;
  RowWriter rows_;
  Index index_;
  std::vector<Pack> packs_;
};

}  // namespace ctxvc::backup
