#include "engine/repository/transfer/backup/contexts.h"

#include <utility>

#include "base/crypto.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/restore_generation.h"
#include "engine/repository/history/commit_log.h"

namespace ctxvc::backup {
namespace {

using keys::Row;

// The rows of one context that its extent is made from.
struct ExtentRows {
  ContextId id;
  std::optional<std::string> header;
  std::string rewrite_count;
  Encoder refs;

  // Keeps the row if the extent needs it, and returns whether it does.
  bool add(std::string_view key, std::string_view row) {
    const Row kind = row_of(key);
    if (kind == Row::kHeader) header = row;
    if (kind == Row::kRewriteCount) rewrite_count = row;
    if (kind == Row::kRef) refs.text(key).text(row);
    return kind == Row::kHeader || kind == Row::kRewriteCount || kind == Row::kRef;
  }

  // The key at which to resume the scan after a row of another kind, to find the next such row.
  std::string next_after(Row kind) const {
    if (kind > Row::kRef) return keys::under(keys::of_context(id)).end;
    return keys::of(id, kind < Row::kRewriteCount ? Row::kRewriteCount : Row::kRef);
  }

  Extent extent(uint64_t restore_generation) {
    if (!header) fail(ErrorCode::kDamaged, "a context's header is missing; run `verify`");
    const Header decoded = Header::decode(*header);
    return {
        .head = sha256({Encoder().text(*header).take(), refs.take()}),
        .past = sha256({Encoder().number(restore_generation).number(decoded.version.epoch).take(),
                        decoded.version.epoch_salt.view(), rewrite_count}),
        .last_serial = decoded.last_serial,
        .imported = decoded.imported};
  }
};

Digest anchor_of(storage::Reader& store, const ContextId& id, const Extent& extent) {
  return sha256({store.get(keys::of(id, Row::kCommit, extent.last_commit)).value_or(""),
                 store.get(keys::of(id, Row::kValue, extent.last_value)).value_or("")});
}

// Whether the rows that were copied under the extent `was` are unchanged, apart from the header and
// the refs.
bool has_only_grown(storage::Reader& store, const ContextId& id, const Extent& was,
                    const Extent& is) {
  return was.past == is.past && (was.head == is.head || (was.last_serial <= is.last_serial &&
                                                         was.anchor == anchor_of(store, id, was)));
}

class Copier {
 public:
  Copier(storage::Reader& store, PackWriter& out, const ContextId& id, const Extent& extent)
      : store_(store), out_(out), id_(id), extent_(extent) {}

  void copy_whole() {
    copy(keys::under(keys::of_context(id_)));
    finish();
  }

  void copy_growth(const Extent& was) {
    extent_.last_commit = was.last_commit;
    extent_.last_value = was.last_value;
    const Serial first = next(was.last_serial);
    const uint64_t commits = copy_commits(first);
    // The kinds come in the order of their letters, so the header precedes the refs. A restore
    // relies on that.
    for (const Row row : keys::all_rows()) {
      const keys::RowKind kind = *keys::kind_of(row);
      if (kind.saves == keys::RowKind::Saves::kReplace) copy(keys::under(keys::of(id_, row)));
      if (kind.saves != keys::RowKind::Saves::kAppend || row == Row::kCommit ||
          row == Row::kIdIndex)
        continue;
      if (row != Row::kNote) {
        copy(from(row, keys::first_new_number(kind, was.last_serial, was.imported)));
      } else if (commits < raw(extent_.last_serial) - raw(was.last_serial)) {
        // Notes sort by their commit, so finding new ones scans them all. Do it only if some of the
        // new serials are not commits.
        copy_notes(first);
      }
    }
    finish();
  }

 private:
  template <typename Number>
  storage::Range from(Row row, Number first) const {
    return {keys::of(id_, row, first), keys::under(keys::of(id_, row)).end};
  }

  void add(std::string_view key, std::string_view value) {
    const Row row = row_of(key);
    if (keys::is_derived(row)) return;
    out_.add(key, value);
    if (row == Row::kCommit) extent_.last_commit = Serial{keys::last_number(key)};
    if (row == Row::kValue) extent_.last_value = ValueId{keys::last_number(key)};
  }

  void copy(const storage::Range& range) {
    store_.for_each(range, [&](std::string_view key, std::string_view row) { add(key, row); });
  }

  void copy_row(const std::string& key) {
    if (const auto row = store_.get(key)) add(key, *row);
  }

  uint64_t copy_commits(Serial first) {
    uint64_t count = 0;
    store_.for_each(from(Row::kCommit, first), [&](std::string_view key, std::string_view row) {
      const Commit commit = decode_commit(Serial{keys::last_number(key)}, row);
      add(key, row);
      add(CommitLog::index_key(id_, commit), "");
      if (commit.follows_checkpoint && commit.first_parent() < first) {
        copy_row(keys::of(id_, Row::kCheckpoint, commit.first_parent()));
      }
      ++count;
    });
    return count;
  }

  void copy_notes(Serial first) {
    store_.for_each(keys::under(keys::of(id_, Row::kNote)),
                    [&](std::string_view key, std::string_view row) {
                      if (Serial{keys::last_number(key)} >= first) add(key, row);
                    });
  }

  void finish() {
    extent_.anchor = anchor_of(store_, id_, extent_);
    out_.set_extent(id_, extent_);
  }

  storage::Reader& store_;
  PackWriter& out_;
  ContextId id_;
  Extent extent_;
};

}  // namespace

Extents survey(storage::Reader& store) {
  const uint64_t restore_generation = restore_generation_of(store);
  // One scan runs through many small contexts, and seeks past the rest of a large one. Starting a
  // new scan costs as much as stepping over this many rows.
  constexpr size_t kStepsMax = 16;
  constexpr size_t kBytesPerStep = 1024;
  Extents extents;
  std::optional<ExtentRows> rows;
  size_t steps = 0;  // How many of the current context's other rows the scan has stepped over.
  const storage::Range all = keys::all_of(keys::Table::kContexts);
  for (std::optional<std::string> first = all.first; first;) {
    store.scan({*std::exchange(first, {}), all.end},
               [&](std::string_view key, std::string_view row) {
                 if (rows && rows->id != context_of(key)) {
                   extents.emplace(rows->id, rows->extent(restore_generation));
                   rows.reset();
                   steps = 0;
                 }
                 if (!rows) rows = {context_of(key)};
                 if (rows->add(key, row)) return true;
                 steps += 1 + row.size() / kBytesPerStep;
                 if (steps > kStepsMax) first = rows->next_after(row_of(key));
                 return !first;
               });
  }
  if (rows) extents.emplace(rows->id, rows->extent(restore_generation));
  return extents;
}

std::vector<Pack> copy_contexts(storage::Reader& store, const Extents& current, Folder& folder,
                                const std::vector<Pack>& packs, const Extents& extents) {
  std::set<ContextId> discarded;
  for (const auto& [id, was] : extents) {
    const auto is = current.find(id);
    if (is == current.end() || !has_only_grown(store, id, was, is->second)) discarded.insert(id);
  }
  PackWriter out(folder);
  out.carry_over(packs, discarded);
  for (const auto& [id, is] : current) {
    const auto was = extents.find(id);
    if (was == extents.end() || discarded.contains(id)) {
      Copier(store, out, id, is).copy_whole();
    } else if (was->second.head != is.head) {
      Copier(store, out, id, is).copy_growth(was->second);
    }
  }
  return out.finish();
}

}  // namespace ctxvc::backup
