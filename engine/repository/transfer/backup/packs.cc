#include "engine/repository/transfer/backup/packs.h"

#include <algorithm>

#include "base/limits.h"

namespace ctxvc::backup {
namespace {

// Bounds memory, and how much the next backup has to rewrite after one erasure.
constexpr size_t kBlobRawBytes = 8 * limits::kMiB;

std::string encode(const Index& index) {
  Encoder out;
  for (const auto& [context, extent] : index) {
    out.bytes(context.view()).number(extent.has_value());
    if (!extent) continue;
    out.bytes(extent->head.view()).bytes(extent->past.view()).bytes(extent->anchor.view());
    out.number(raw(extent->last_serial)).number(raw(extent->last_commit));
    out.number(raw(extent->last_value)).number(extent->imported);
  }
  return out.take();
}

// Content-defined chunking. These tables' keys end in random bytes, so about one key in 1,024 ends
// a blob, regardless of where the blob began. A new row then changes only the blob that it falls
// into.
bool ends_blob(std::string_view key) {
  return key.size() > 2 && key.back() == 0 && (key[key.size() - 2] & 3) == 0;
}

// The index of the first pack to merge: among the small packs at the end, the earliest that is no
// larger than all the later ones together. Merging from there keeps logarithmic both the number of
// small packs and the number of times that a row is rewritten.
size_t first_to_join(const std::vector<Pack>& packs) {
  size_t first = packs.size();
  uint64_t later_bytes = 0;
  for (size_t i = packs.size(); i > 0 && packs[i - 1].raw_bytes < kBlobRawBytes / 2; --i) {
    if (packs[i - 1].raw_bytes <= later_bytes) first = i - 1;
    later_bytes += packs[i - 1].raw_bytes;
  }
  return first;
}

}  // namespace

void RowWriter::add(std::string_view key, std::string_view value) {
  const size_t shared = std::ranges::mismatch(key, last_key_).in1 - key.begin();
  rows_ += Encoder().number(shared).text(key.substr(shared)).number(value.size()).take();
  rows_ += value;
  last_key_ = key;
}

bool RowWriter::is_full() const { return rows_.size() >= kBlobRawBytes; }

Blob RowWriter::flush(Folder& folder) {
  const Blob blob = folder.put(rows_);
  rows_.clear();
  last_key_.clear();
  return blob;
}

void for_each_row(const Folder& folder, const Blob& blob, const RowVisitor& visit) {
  const std::string rows = folder.get(blob);
  std::string key;
  for (Decoder in(rows); !in.done();) {
    const uint64_t shared = in.number();
    if (shared > key.size()) Decoder::malformed();
    key.resize(shared);
    key += in.text();
    if (key.empty()) Decoder::malformed();
    visit(key, in.text());
  }
}

Index read_index(const Folder& folder, const Pack& pack) {
  const std::string bytes = folder.get(pack.index);
  Index index;
  for (Decoder in(bytes); !in.done();) {
    std::optional<Extent>& extent = index[in.id<ContextId>()];
    if (!in.choice(true)) continue;
    extent = Extent{in.id<Digest>(),     in.id<Digest>(),      in.id<Digest>(), Serial{in.number()},
                    Serial{in.number()}, ValueId{in.number()}, in.number()};
  }
  return index;
}

Extents read_extents(const Folder& folder, const Manifest& manifest) {
  Extents extents;
  for (const Pack& pack : manifest.packs) {
    for (const auto& [context, extent] : read_index(folder, pack)) {
      if (extent) extents[context] = *extent;
    }
  }
  return extents;
}

std::vector<Blob> copy_tables(storage::Reader& store, Folder& folder) {
  const storage::Range all = keys::under("");
  const storage::Range contexts = keys::all_of(keys::Table::kContexts);
  std::vector<Blob> blobs;
  RowWriter rows;
  for (const storage::Range& range :
       {storage::Range{all.first, contexts.first}, storage::Range{contexts.end, all.end}}) {
    store.scan(range, [&](std::string_view key, std::string_view value) {
      const std::optional<keys::TableKind> kind = keys::kind_of(keys::Table{key.front()});
      if (kind && !kind->is_backed_up()) return true;
      rows.add(key, value);
      if (ends_blob(key) || rows.is_full()) blobs.push_back(rows.flush(folder));
      return true;
    });
  }
  if (rows.bytes() > 0) blobs.push_back(rows.flush(folder));
  return blobs;
}

void PackWriter::carry_over(const std::vector<Pack>& packs, const std::set<ContextId>& discarded) {
  const auto is_discarded = [&](const auto& entry) { return discarded.contains(entry.first); };
  const size_t joined = first_to_join(packs);
  for (size_t i = 0; i < packs.size(); ++i) {
    Index index = read_index(folder_, packs[i]);
    const bool is_shared = std::erase_if(index, is_discarded) == 0 && i < joined;
    if (is_shared) {
      flush();
      packs_.push_back(packs[i]);
    } else if (!index.empty()) {
      for_each_row(folder_, packs[i].rows, [&](std::string_view key, std::string_view value) {
        if (index.contains(context_of(key))) add(key, value);
      });
      for (const auto& [context, extent] : index) {
        if (extent) index_[context] = extent;
      }
    }
  }
}

void PackWriter::add(std::string_view key, std::string_view value) {
  if (rows_.is_full()) flush();
  rows_.add(key, value);
  index_.try_emplace(context_of(key));
}

void PackWriter::flush() {
  if (index_.empty()) return;
  const uint64_t raw_bytes = rows_.bytes();
  packs_.push_back({rows_.flush(folder_), folder_.put(encode(index_)), raw_bytes});
  index_.clear();
}

std::vector<Pack> PackWriter::finish() {
  flush();
  return std::move(packs_);
}

}  // namespace ctxvc::backup
