#include "engine/repository/erasure/steps.h"

#include <algorithm>

#include "base/limits.h"
#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/catalog/cases.h"
#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/erasure/renaming.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/restore_generation.h"
#include "engine/repository/history/draft.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/history/reply_index.h"

namespace ctxvc {
namespace {

using keys::Row;

constexpr size_t kHiddenErasuresMax = 1000;

void put_in_order(std::vector<ValueId>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

PendingErasure pending_erasure_of(Context& context, Serial serial) {
  const std::vector<PendingErasure>& pending_erasures = context.values().pending_erasures();
  return *std::ranges::find(pending_erasures, serial,
                            [](const PendingErasure& pending) { return pending.erasure.serial; });
}

void end_grace_period(Transaction& transaction, Erasure& erasure, Erasure::Status status,
                      Notice::Kind kind) {
  erasure.pending_cuts.clear();
  erasure.status = status;
  erasure.settled_at = transaction.now();
  write_notice(*transaction, transaction.now(), {kind, erasure.serial, erasure.key});
  record(transaction, erasure);
}

// Makes the header agree with the erasure's status.
void settle_names(Context& context, Erasure& erasure) {
  using enum Erasure::Status;
  const auto is_listed = [&](const Label& label) {
    return std::ranges::count(erasure.names.labels, label.id) > 0;
  };
  for (Label& label : context.edit_header().labels) {
    if (is_listed(label)) label.is_hidden = erasure.status != kRestored;
  }
  if (erasure.status == kErased) remove_labels(context, is_listed);
  if (erasure.status != kHidden) erasure.names.clear_old_names();
  if (erasure.names.drops_context)
    context.edit_header().drop_at = erasure.status == kRestored ? kNever : erasure.erase_at;
}

// The names to try, from 0, for a context that is restored. A new context may have taken its own.
// One below that is under the same prefixes.
std::string restored_name(std::string_view own, int attempt) {
  if (attempt == 0) return std::string(own);
  return fmt::format("{}/restored-{}", utf8_prefix(own, limits::kNameBytesMax - 32), attempt);
}

// A subgraph follows its thread, or it would become part of the new thread that has that name.
std::string subgraph_name(Repository& repository, std::string_view own, const ErasureId& erasure) {
  const std::string_view thread = folder_of(own);
  for (int attempt = 0;; ++attempt) {
    const std::string name = restored_name(thread, attempt);
    const std::optional<ContextId> id = repository.names().find(name);
    if (!id) return std::string(own);
    if (cases::has_part(repository.store(), erasure, *id)) {
      return std::string(
          utf8_prefix(name + std::string(own.substr(thread.size())), limits::kNameBytesMax));
    }
  }
}

// The name that the context should have, given whether it is to be dropped.
std::string settled_name(Repository& repository, const Context& context, const Erasure& erasure) {
  const bool hides = context.header().drop_at != kNever;
  if (hides == is_hidden_name(context.name())) return context.name();
  if (hides) return hidden_name(context.name(), context.id());
  std::string own(own_name(context.name()));
  if (context.header().is_subgraph) own = subgraph_name(repository, own, erasure.id);
  for (int attempt = 0;; ++attempt) {
    std::string name = restored_name(own, attempt);
    if (!repository.names().find(name)) return name;
  }
}

}  // namespace

void announce(Context& context, const Erasure& erasure, Time now) {
  using enum Notice::Kind;
  write_notice(context, now, {kForgotten, erasure.serial, erasure.key});
  if (erasure.status == Erasure::Status::kHidden) return;
  const bool is_erased = erasure.status == Erasure::Status::kErased;
  write_notice(context, now, {is_erased ? kErased : kRestored, erasure.serial, erasure.key});
}

void put_erasure(Context& context, Erasure& erasure) {
  put_in_order(erasure.whole);
  put_in_order(erasure.partial);
  settle_names(context, erasure);
  if (erasure.status == Erasure::Status::kErased) reply_index::erase_text_tags(context);
  context.batch().put(keys::of(context.id(), Row::kErasure, erasure.serial), erasure.encode());
  erasure_index::put_erasure(context.batch(), context.id(), erasure);
  Header& header = context.edit_header();
  std::erase(header.pending_erasures, erasure.serial);
  if (erasure.status == Erasure::Status::kHidden) header.pending_erasures.push_back(erasure.serial);
  std::ranges::sort(header.pending_erasures);
}

// The new epoch invalidates every cache of this context, both ours and the callers'.
void record(Transaction& transaction, Erasure& erasure) {
  Context& context = *transaction;
  put_erasure(context, erasure);
  backup_folders::add_reminder(context.batch(), context.random(), context.id(), erasure.serial);
  Header& header = context.edit_header();
  header.version.epoch = next_epoch(context.store(), header.version.epoch);
  header.epoch_began_at = header.last_serial;
  header.version.epoch_salt = context.random().draw<Salt>();
  context.use_disk_reserve();
  const std::string name = settled_name(transaction.repository(), context, erasure);
  name == context.name() ? transaction.save() : transaction.save_as(name);
  transaction->load_pending_erasures();
}

void put_remains(Context& context, Erasure& erasure, ValueId id, Value rest, Cuts cuts) {
  (rest.gone() ? erasure.whole : erasure.partial).push_back(id);
  if (!rest.gone()) {
    // With the old salt, the remaining bytes and the original digest would confirm a guess at the
    // cut text.
    rest.salt = context.random().draw<Salt>();
    erasure.remainders.push_back({id, rest.digest_of_bytes(), std::move(cuts)});
  }
  context.batch().put(keys::of(context.id(), Row::kValue, id), rest.encode());
}

void hide(Transaction& transaction, Erasure& erasure, std::string_view author, std::string reason) {
  Context& context = *transaction;
  if (context.header().pending_erasures.size() >= kHiddenErasuresMax &&
      erasure.erase_at > transaction.now()) {
    refuse("context {} has {} erasures in their grace period; wait, or forget with `now`",
           in_quotes(context.name()), kHiddenErasuresMax);
  }
  NewValues values(context);
  erasure.author = values.add(std::string(author));
  erasure.reason = values.add(std::move(reason));
  erasure.serial = values.keep();
  erasure.began_here = true;
  context.wake_by(erasure.erase_at);
  apply_renames(context, erasure.names.renames);
  announce(context, erasure, transaction.now());
  record(transaction, erasure);
}

void unhide(Transaction& transaction, Serial serial) {
  Erasure erasure = pending_erasure_of(*transaction, serial).erasure;
  undo_renames(*transaction, erasure.names.renames);
  // The scheduler could not see the deadline of a task that was hidden, so it must check each
  // branch again.
  for (auto [name, ref] : Context::Refs(transaction->refs())) {
    if (ref.kind != RefKind::kBranch) continue;
    ref.due = std::min(ref.due, transaction.now());
    transaction->put_ref(std::move(ref));
  }
  erasure_index::undo_forget(*transaction, erasure);
  end_grace_period(transaction, erasure, Erasure::Status::kRestored, Notice::Kind::kRestored);
}

void erase(Transaction& transaction, Serial serial) {
  Context& context = *transaction;
  Erasure erasure = pending_erasure_of(context, serial).erasure;
  erasure.erase_at = std::min(erasure.erase_at, transaction.now());
  const std::vector<ValueId> whole = erasure.whole;
  std::vector<ValueId> listed = whole;
  for (const auto& [id, cuts] : erasure.pending_cuts) listed.push_back(id);
  put_in_order(listed);

  const auto rewrite = [&](ValueId id, const Value& stored) {
    auto pending = erasure.pending_cuts.extract(id);
    if (stored.gone()) return;
    Cuts cuts = std::ranges::binary_search(whole, id) ? Cuts() : std::move(pending.mapped());
    Value rest = cut_further(stored, context.values().cuts_made_in(id), cuts);
    put_remains(context, erasure, id, std::move(rest), std::move(cuts));
  };
  for (auto left = context.values().for_a_page_of_stored(listed, rewrite); !left.empty();
       left = context.values().for_a_page_of_stored(left, rewrite)) {
    put_erasure(context, erasure);
    context.wake_by(erasure.erase_at);
    context.use_disk_reserve();
    transaction.save();
    // The cached pending erasures are now out of date. Mark the context as unsaved, so that it is
    // discarded if a later batch fails.
    context.edit_header();
  }
  context.batch().put(keys::purge(context.id(), serial), "");
  end_grace_period(transaction, erasure, Erasure::Status::kErased, Notice::Kind::kErased);
}

std::optional<Serial> pending_serial_of(Context& context, const ErasureId& id) {
  for (const PendingErasure& pending : context.values().pending_erasures()) {
    if (pending.erasure.id == id) return pending.erasure.serial;
  }
  return std::nullopt;
}

void erase_due(Transaction& transaction) {
  std::vector<Serial> due;
  for (const PendingErasure& pending : transaction->values().pending_erasures()) {
    if (pending.erasure.erase_at <= transaction.now()) due.push_back(pending.erasure.serial);
  }
  for (const Serial serial : due) erase(transaction, serial);
}

void alert_if_asked(Transaction& transaction,
                    const std::function<bool(const PendingErasure&)>& asks_for) {
  for (const PendingErasure& pending : transaction->values().pending_erasures()) {
    if (!asks_for(pending) || abs(transaction.now() - pending.alerted_at) < std::chrono::minutes(1))
      continue;
    pending.alerted_at = transaction.now();
    write_notice(*transaction, transaction.now(),
                 {Notice::Kind::kAskedForForgotten, pending.erasure.serial, pending.erasure.key});
  }
  if (!transaction->has_unsaved_changes()) return;
  transaction->use_disk_reserve();  // The alert must be recorded even on a full disk.
  try {
    transaction.save();
  } catch (const ConcurrentChange&) {
    throw;
  } catch (const Error& error) {
    // If the store can't be written, the read still succeeds, and the next one raises the alert
    // again.
    if (error.code() != ErrorCode::kUnavailable) throw;
  }
}

}  // namespace ctxvc
