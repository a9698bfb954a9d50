#include "engine/repository/erasure/planning.h"

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/catalog/cases.h"
#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/erasure/renaming.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/format/restore_generation.h"
#include "engine/text/redaction/detectors.h"

namespace ctxvc {
namespace {

// Schedules the policy's jobs. A job may have derived something from the forgotten text, and there
// may be no later write to make it run again.
void wake_jobs(Transaction& transaction) {
  const VersionPtr main =
      transaction->version(transaction->branch(kMainBranch, transaction.now()).head);
  const bool may_have_policy = main->state.document(Document::kPolicy) != ValueId::kNone ||
                               main->state.document(Document::kInherits) != ValueId::kNone;
  if (may_have_policy) transaction->run_jobs_by(transaction.now());
}

}  // namespace

Receipt receipt_of(Context& context, const Erasure& erasure) {
  using Status = Receipt::Status;
  const uint64_t backups_behind =
      backup_folders::count_behind(context.store(), context.id(), erasure.serial);
  Status status = erasure.status == Erasure::Status::kHidden ? Status::kHidden : Status::kRestored;
  if (erasure.status == Erasure::Status::kErased) {
    const bool in_files =
        context.store().get(keys::purge(context.id(), erasure.serial)).has_value();
    status = in_files || backups_behind > 0 ? Status::kErasing : Status::kErased;
  }
  return {.context = shown_name(context.name()),
          .prefix = std::string(own_name(context.name()).substr(0, erasure.prefix_length)),
          .id = erasure.serial,
          .scope = erasure.scope,
          .status = status,
          .key = erasure.key,
          .reason = std::string(context.values().text(erasure.reason)),
          .author = std::string(context.values().text(erasure.author)),
          .requested_at = erasure.requested_at,
          .erase_at = erasure.erase_at,
          .settled_at = erasure.settled_at,
          .values_removed = erasure.whole.size(),
          .values_redacted = erasure.partial.size(),
          .branches_renamed = erasure.names.renames.size(),
          .drops_context = erasure.names.drops_context,
          .backups_behind = backups_behind,
          .is_in_database = context.store().is_shared(),
          .certificate =
              cases::find(context.store(), erasure.id) ? std::optional(erasure.id) : std::nullopt};
}

AffectedValues plan_erasure(Repository& repository, Context& context, ForgetTarget target,
                            Erasure& erasure) {
  // A key's value may equal a branch's name by chance, so only a text renames one.
  if (target.scope == Erasure::Scope::kText)
    target.renames = erasure.names.renames = plan_renames(repository, context, *target.texts);
  AffectedValues affected = affected_values(context, target);
  erasure.scope = target.scope;
  erasure.whole = std::exchange(affected.whole, {});
  erasure.pending_cuts = std::exchange(affected.partial, {});
  for (const auto& [id, cuts] : erasure.pending_cuts) erasure.partial.push_back(id);
  return affected;
}

bool may_have_lost_values(const Context& context) {
  return context.rewrite_count().row || restore_generation_of(context.store()) != 0;
}

void begin_erasure(Transaction& transaction, Erasure& erasure, std::string_view author,
                   std::string reason) {
  Context& context = *transaction;
  const bool is_recorded = erasure.has_effect() || may_have_lost_values(context);
  if (is_recorded) {
    erasure_index::add_forget(context, erasure.requested_at);
    erasure_index::add_unseen(context);
  }
  if (erasure.has_effect()) {
    wake_jobs(transaction);
    return hide(transaction, erasure, author, std::move(reason));
  }
  if (is_recorded)
    backup_folders::add_reminder(context.batch(), context.random(), context.id(), Serial::kNone);
  if (!context.has_unsaved_changes()) return;
  context.use_disk_reserve();
  transaction.save();
}

Receipt undo_erasure(Transaction& transaction, Serial serial) {
  wake_jobs(transaction);
  unhide(transaction, serial);
  return receipt_of(*transaction, transaction->erasure(serial));
}

std::string without_copies(std::string_view text, const privacy::Redactor& redactor) {
  auto cut = redactor.redact(text);
  return cut ? std::move(cut->bytes) : std::string(text);
}

std::string without_detections(std::string_view text) {
  std::vector<std::string> detected;
  for (auto& found : privacy::detect(text, privacy::Detectors().set()))
    detected.push_back(std::move(found.text));
  return without_copies(text, privacy::Redactor(detected, privacy::Bounds::kInsideWords));
}

}  // namespace ctxvc
