#include "engine/repository/transfer/repair/repair.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "engine/repository/catalog/request_row.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/restore_generation.h"
#include "engine/repository/format/row_kinds.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/history/reply_index.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/transfer/repair/mend.h"
#include "engine/repository/transfer/upgrade/upgrade.h"
#include "engine/repository/verification/verify.h"
#include "storage/rocksdb/rocks_store.h"
#include "storage/rocksdb/salvage.h"

namespace ctxvc {
namespace {

namespace fs = std::filesystem;
using keys::Row;
using keys::Table;

using keys::all_of;

// Decides, context by context, what may be kept of the rows that were salvaged into `store`.
class Triage {
 public:
  Triage(storage::Store& store, const storage::Salvaged& salvaged, const Clock& clock,
         Random& random)
      : store_(store), salvaged_(salvaged), clock_(clock), random_(random) {}

  Repaired run() {
    result_.damaged_files = salvaged_.findings;
    restore_format();
    const auto opened = open_repository(store_, clock_, random_);
    Repository& repository = *opened;
    // Callers may hold epochs and cursors from writes that are lost.
    start_restore_generation(store_, clock_.now());
    read_indexes();
    write([&](storage::Batch& batch) { batch.erase(all_of(Table::kNames)); });
    // Go from the newest context, so that if a drop was lost and its name reused, the later context
    // gets the name.
    for (auto each = contexts_.rbegin(); each != contexts_.rend(); ++each) {
      treat(repository, each->first, each->second);
    }
    if (salvaged_.has_gap_in(all_of(Table::kNames))) {
      lose("", "any contexts that only a damaged block held, whose names can't be read");
    }
    list_children(repository);
    check_requests();
    check_tokens();
    if (!salvaged_.lost_batches.empty()) {
      lose("",
           "the writes in the damaged part of the log; if one was a `forget`, a `drop` or a "
           "`token revoke` of something that is not listed here, repeat it");
    }
    const storage::Range everything = keys::under("");
    store_.purge({&everything, 1});
    return std::move(result_);
  }

 private:
  struct Known {
    std::string name;
    bool has_due_work = false;
    bool awaits_purge = false;
    bool is_whole = false;
  };

  template <typename Fill>
  void write(Fill fill) {
    storage::Batch batch{.makes_room = true};
    fill(batch);
    std::ignore = store_.write(batch);
  }

  template <typename Visit>
  void for_each_row(const storage::Range& range, Visit visit) {
    store_.for_each(range, [&](std::string_view key, std::string_view row) { visit(key, row); });
  }

  void lose(std::string_view context, std::string what) {
    result_.losses.push_back({shown_name(context), std::move(what)});
  }

  bool lost_batch_holds(std::string_view bytes) const {
    return std::ranges::any_of(salvaged_.lost_batches, [&](const std::string& batch) {
      return batch.find(bytes) != std::string::npos;
    });
  }

  void restore_format() {
    const std::string key = keys::only_row_of(Table::kFormat);
    if (store_.get(key) || salvaged_.findings.empty()) return;
    write([&](storage::Batch& batch) {
      // Stamp the store as format 1. Its rows may be of any format, and upgrading those that are up
      // to date does no harm.
      batch.put(key, Encoder().number(1).bytes(random_.draw<Salt>().view()).take());
      batch.erase(all_of(Table::kRequests));  // Request ids were hashed with the lost salt.
    });
    has_lost_requests_ = true;
  }

  void read_indexes() {
    MemoryBudget unbounded(SIZE_MAX);
    for (const auto& [name, id] :
         Names(store_, {}, unbounded).in_stored_order("", Hidden::kInclude))
      contexts_[id].name = name;
    for (storage::Range rest = all_of(Table::kContexts); !rest.first.empty();) {
      store_.scan({std::exchange(rest.first, ""), rest.end}, [&](std::string_view key, auto) {
        const auto id = keys::context_of(key);
        contexts_.try_emplace(id);
        rest.first = keys::under(keys::of_context(id)).end;
        return false;
      });
    }
    const auto flag = [&](Table table, size_t id_at, bool Known::*member) {
      for_each_row(all_of(table), [&](std::string_view key, std::string_view) {
        const auto known = contexts_.find(Decoder(key.substr(id_at)).id<ContextId>());
        if (known != contexts_.end()) known->second.*member = true;
      });
      if (!salvaged_.has_gap_in(all_of(table))) return;
      for (auto& [id, known] : contexts_) known.*member = true;
    };
    flag(Table::kDue, 1 + sizeof(Time), &Known::has_due_work);
    flag(Table::kPurges, 1, &Known::awaits_purge);
  }

  void treat(Repository& repository, const ContextId& id, Known& known) {
    const storage::Range rows = keys::under(keys::of_context(id));
    remove_derived(id);
    try {
      const bool lost_header = restore_header(id, known);
      const bool lost_a_write = check_lost_batches(id);
      const bool has_gap = salvaged_.has_gap_in(rows);
      if (repository.names().find(known.name))
        fail(ErrorCode::kDamaged, "a later one has its name");
      write([&](storage::Batch& batch) { repository.names().assign(batch, known.name, id); });
      if (!lost_a_write && !has_gap && !lost_header &&
          verify(repository, known.name).damage.empty()) {
        ++result_.contexts_whole;
        known.is_whole = true;
        return;
      }
      if (known.awaits_purge) remove_doubtful(keys::under(keys::of(id, Row::kValue)));
      const bool may_lack_refs = salvaged_.has_gap_in(keys::under(keys::of(id, Row::kRef)));
      std::vector<std::string> losses = mend(store_, random_, id, clock_.now(), may_lack_refs);
      if (const auto damage = verify(repository, known.name).damage; !damage.empty()) {
        fail(ErrorCode::kDamaged, "{}", damage[0].problem);
      }
      if (lost_header)
        losses.emplace_back("its header, and so perhaps its latest writes, ttl and subjects");
      if (lost_a_write)
        losses.push_back(describe_lost_write(*repository.view(id, Hidden::kInclude)));
      if (has_gap) losses.emplace_back("any refs, notes and audit that only a damaged block held");
      for (std::string& loss : losses) lose(known.name, std::move(loss));
      ++result_.contexts_mended;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDamaged) throw;
      write([&](storage::Batch& batch) {
        batch.erase(rows);
        if (repository.names().find(known.name) == id)
          repository.names().assign(batch, known.name, {});
      });
      const std::string_view why = error.what();
      lose(known.name, fmt::format("a whole context: {}", why.substr(0, why.find("; run"))));
      ++result_.contexts_lost;
    }
  }

  // Rebuilds the child index. If rows of it were missing, `gc` and retention would remove commits
  // that a child reads.
  void list_children(Repository& repository) {
    write([&](storage::Batch& batch) { batch.erase(all_of(Table::kChildren)); });
    for (const auto& [id, known] : contexts_) {
      const std::unique_ptr<Context> context = repository.view(id, Hidden::kInclude);
      if (!context) continue;
      list_as_child(repository, *context);
      if (context->has_unsaved_changes()) context->save();
    }
  }

  // Whether a lost batch wrote to the context, judging by the keys that can still be seen in its
  // bytes. Throws kDamaged if the batch may have been a forget or a drop. Only a batch that added a
  // commit, a note or derived rows or moved a ref, and has no erasure or purge mark, is known not
  // to be one.
  bool check_lost_batches(const ContextId& id) const {
    bool is_touched = false;
    for (const std::string& batch : salvaged_.lost_batches) {
      const auto holds = [&](std::string_view part) { return batch.find(part) != batch.npos; };
      if (!holds(id.view())) continue;
      is_touched = true;
      const auto has = [&](Row row) { return holds(keys::of(id, row)); };
      const bool is_indexing = (has(Row::kSegment) || has(Row::kVectors)) && !has(Row::kValue);
      if (has(Row::kErasure) || holds(keys::start(Table::kPurges).bytes(id.view()).take()) ||
          !(has(Row::kCommit) || has(Row::kRef) || has(Row::kNote) || is_indexing)) {
        fail(ErrorCode::kDamaged, "a lost write may have forgotten or dropped its data");
      }
    }
    return is_touched;
  }

  std::string describe_lost_write(const Context& context) const {
    std::string text = "a write that was in the damaged part of the log";
    for (const auto& [name, ref] : context.refs()) {
      if (!lost_batch_holds(keys::of(context.id(), Row::kRef, ref.serial))) continue;
      text += fmt::format("; {} is at {}", in_quotes(name), short_id(context.commit(ref.head)->id));
    }
    return text;
  }

  // Rebuilds the header if it is lost or doubtful, and returns whether it did. That is safe only if
  // the context has neither due work nor a purge mark. A pending erasure always has a due time, and
  // erased bytes have a purge mark until no file holds them. So without either, no old row can
  // bring back forgotten data.
  bool restore_header(const ContextId& id, Known& known) {
    const std::string key = keys::of(id, Row::kHeader);
    const auto row = store_.get(key);
    Header header = row ? Header::decode(*row) : Header{.name = known.name};
    known.name = header.name;
    const bool is_lost = !row || salvaged_.doubtful.contains(key);
    if (is_lost) {
      if (header.name.empty()) fail(ErrorCode::kDamaged, "its name can't be read");
      if (known.has_due_work || known.awaits_purge) {
        fail(ErrorCode::kDamaged, "its header can't be read, and may have hidden forgotten data");
      }
      header = {.name = header.name,
                .last_serial = std::max(header.last_serial, last_serial_of(id)),
                .lease = {.renewed_at = clock_.now()},
                .version = {.epoch_salt = random_.draw<Salt>()},
                .is_inherited = true};
    }
    write([&](storage::Batch& batch) {
      if (is_lost) batch.put(key, header.encode());
      if (header.due != kNever) batch.put(keys::due(header.due, id), "");
      subject_index::add(batch, id, header.labels);
      reply_index::add(batch, id, header.reply_tags);
    });
    return is_lost;
  }

  Serial last_serial_of(const ContextId& id) {
    Serial last{};
    for_each_row(keys::under(keys::of_context(id)), [&](std::string_view key, std::string_view) {
      last = std::max(last, keys::writer_of_row(key));
    });
    return last;
  }

  // They may be older than an erasure, since damage can uncover rows that were removed.
  void remove_derived(const ContextId& id) {
    write([&](storage::Batch& batch) {
      for (const Row row : keys::all_rows()) {
        if (!keys::is_derived(row)) continue;
        for_each_row(keys::under(keys::of(id, row)), [&](std::string_view key, std::string_view) {
          batch.erase(std::string(key));
        });
      }
    });
  }

  void remove_doubtful(const storage::Range& range) {
    write([&](storage::Batch& batch) {
      for (auto key = salvaged_.doubtful.lower_bound(range.first);
           key != salvaged_.doubtful.end() && *key < range.end; ++key) {
        batch.erase(*key);
      }
    });
  }

  // Removes the request records of lost commits, so that a retry applies the write again instead of
  // being told that it is done.
  void check_requests() {
    write([&](storage::Batch& batch) {
      for_each_row(all_of(Table::kRequests), [&](std::string_view key, std::string_view row) {
        const RequestRecord record = decode_request(row);
        const auto known = contexts_.find(record.context);
        if (known != contexts_.end() && !known->second.is_whole &&
            !store_.get(keys::of(record.context, Row::kCommit, record.serial))) {
          batch.erase(std::string(key));
        }
      });
    });
    if (has_lost_requests_ || salvaged_.has_gap_in(all_of(Table::kRequests))) {
      lose("", "request ids, so a retry of a write from before the repair may apply twice");
    }
  }

  // Removes every token that a lost row or batch may have revoked.
  void check_tokens() {
    if (salvaged_.has_gap_in(all_of(Table::kTokens))) {
      remove_doubtful(all_of(Table::kTokens));
      lose("", "any tokens that a damaged block held; `token/list` shows those that remain");
    }
    write([&](storage::Batch& batch) {
      for_each_row(all_of(Table::kTokens), [&](std::string_view key, std::string_view) {
        const size_t half = key.size() / 2;
        if (!lost_batch_holds(key.substr(0, half)) && !lost_batch_holds(key.substr(half))) return;
        batch.erase(std::string(key));
        lose("", "a token that a lost write revoked");
      });
    });
  }

  storage::Store& store_;
  const storage::Salvaged& salvaged_;
  const Clock& clock_;
  Random& random_;
  std::map<ContextId, Known> contexts_;
  bool has_lost_requests_ = false;
  Repaired result_;
};

fs::path workshop_for(const fs::path& folder) { return folder.parent_path() / "ctxvc-repairing"; }

fs::path unused_sibling(const fs::path& folder) {
  for (size_t number = 1;; ++number) {
    fs::path path = folder.parent_path() / fmt::format("ctxvc-damaged-{}", number);
    if (!fs::exists(path)) return path;
  }
}

void swap_folders(const fs::path& one, const fs::path& other) {
  const int parent = ::open(one.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (::renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) != 0) {
    const int error = errno;
    ::close(parent);
    fail(ErrorCode::kFailed, "can't swap {} with its repaired copy: {}; repair it on a local disk",
         one.string(), std::strerror(error));
  }
  ::fsync(parent);  // If a crash undoes the swap, both folders are still intact.
  ::close(parent);
}

}  // namespace

Repaired repair(const std::string& folder, const Clock& clock, Random& random) {
  const fs::path damaged = fs::canonical(folder);
  const fs::path workshop = workshop_for(damaged);
  const fs::path copy = workshop / "store";
  fs::remove_all(workshop);
  const absl::Cleanup tidy = [&] {
    std::error_code ignored;  // The daemon's next start tries again.
    fs::remove_all(workshop, ignored);
  };
  fs::create_directory(workshop, damaged);
  fs::create_directory(copy, damaged);
  Repaired result;
  {
    const auto store = storage::open_rocks_store({copy});
    const storage::Salvaged salvaged = storage::salvage(damaged, workshop / "source", *store);
    result = Triage(*store, salvaged, clock, random).run();
  }
  if (result.damaged_files.empty() && result.losses.empty() && result.contexts_mended == 0) {
    return result;
  }
  // Rename the repaired copy to `kept_in` before the swap. The old files then go straight there,
  // and are never in the working folder, which gets deleted.
  result.kept_in = unused_sibling(damaged);
  fs::rename(copy, result.kept_in);
  try {
    swap_folders(damaged, result.kept_in);
  } catch (...) {
    fs::remove_all(result.kept_in);
    throw;
  }
  return result;
}

void discard_unfinished_repair(const std::string& folder) {
  fs::remove_all(workshop_for(fs::canonical(folder)));
}

}  // namespace ctxvc
