#include "engine/database/database.h"
#include "engine/repository/transfer/backup/ledger_updates.h"

namespace ctxvc {

using backup::IfBusy;

Forgotten Database::forget(const ForgetRequest& request) {
  return engine_.run([&] {
    Forgotten forgotten = ctxvc::forget(*repository_, request);
    if (request.dry_run) return forgotten;
    // An erasure with a grace period can reach the ledgers later, so it doesn't wait for a running
    // backup.
    backup::update_ledgers(
        *repository_, request.grace == Duration::zero() ? IfBusy::kWait : IfBusy::kLeaveForLater);
    count_backups_behind(*repository_, forgotten);
    return forgotten;
  });
}

ContextInfo Database::expire(std::string_view context, Duration ttl) {
  return engine_.run([&] { return ctxvc::expire(*repository_, context, ttl); });
}

uint64_t Database::drop(std::string_view context) {
  return engine_.run([&] {
    const ContextId dropped = ctxvc::drop(*repository_, context);
    backup::update_ledgers(*repository_, IfBusy::kWait);
    return backup::count_behind_drop(*repository_, dropped);
  });
}

Dropped Database::drop_under(std::string_view prefix, bool dry_run) {
  return engine_.run([&] {
    const Names::List all = ctxvc::drop_under(*repository_, prefix, dry_run);
    Dropped dropped;
    for (const Names::Entry& each : all) dropped.contexts.push_back(shown_name(each.name));
    std::ranges::sort(dropped.contexts);
    if (dry_run) return dropped;
    backup::update_ledgers(*repository_, IfBusy::kWait);
    dropped.backups_behind = backup::count_behind_drop(*repository_, all.entries.back().id);
    return dropped;
  });
}

Retained Database::retain(const std::optional<RetentionRule>& rule, bool dry_run) {
  if (!rule && options_.retention.empty()) {
    refuse("the configuration has no `retention`; add it, or give a prefix and an age");
  }
  return engine_.run([&] {
    Retained retained = rule ? ctxvc::retain(*repository_, {&*rule, 1}, dry_run, options_.retention)
                             : ctxvc::retain(*repository_, options_.retention, dry_run);
    if (!dry_run) backup::update_ledgers(*repository_, IfBusy::kWait);
    return retained;
  });
}

Collected Database::collect_garbage() {
  return engine_.run(
      [&] { return ctxvc::collect_garbage(*repository_, [&] { indexer_.store_all(); }); });
}

}  // namespace ctxvc
