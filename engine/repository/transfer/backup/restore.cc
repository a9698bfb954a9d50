#include "engine/repository/transfer/backup/restore.h"

#include <algorithm>
#include <filesystem>

#include "base/limits.h"
#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/erasure/replay.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/restore_generation.h"
#include "engine/repository/history/labels.h"
#include "engine/repository/history/reply_index.h"
#include "engine/repository/transfer/upgrade/upgrade.h"
#include "engine/repository/verification/verify.h"
#include "storage/store.h"

namespace ctxvc::backup {
namespace {

namespace fs = std::filesystem;
using keys::Row;

// The combined content of the plan's ledgers.
struct Verdict {
  Ledger ledger;
  // The tokens that still exist. Empty if no ledger can tell.
  std::optional<std::set<std::string>> tokens;

  bool has_dropped(const ContextId& context) const {
    return ledger.dropped.contains(context) ||
           (ledger.contexts && !ledger.contexts->contains(context));
  }
};

template <typename Item>
void narrow(std::optional<std::set<Item>>& all, const std::set<Item>& to) {
  if (!all) all = to;
  std::erase_if(*all, [&](const Item& item) { return !to.contains(item); });
}

Verdict verdict_of(const Plan& plan) {
  std::vector<Ledger> ledgers = plan.ledgers;
  std::ranges::stable_sort(ledgers, {}, &Ledger::time);
  Verdict all{.ledger = {.time = plan.manifest.time}};
  for (const Ledger& each : ledgers) {
    for (const auto& [context, entries] : each.erasures) all.ledger.add(context, entries);
    cases::merge(all.ledger.cases, each.cases);
    // A ledger that is older than the backup can't say which contexts and tokens still exist.
    if (each.time < plan.manifest.time) continue;
    all.ledger.time = each.time;
    all.ledger.dropped.insert(each.dropped.begin(), each.dropped.end());
    narrow(all.tokens, each.tokens);
    // A ledger with the same time as the backup may have been written first, and lack a new
    // context.
    if (each.contexts && each.time > plan.manifest.time)
      narrow(all.ledger.contexts, *each.contexts);
  }
  for (const Ledger& each : ledgers) {
    for (const auto& [context, some] : each.survivors) {
      if (!all.ledger.is_undone(context, some.forgot_at))
        all.ledger.survivors[context].update(some);
    }
  }
  return all;
}

// Writes a backup's rows to a store, except for those that the ledgers rule out.
class Loader {
 public:
  Loader(storage::Store& store, const Verdict& verdict, bool with_dropped)
      : store_(store), verdict_(verdict), with_dropped_(with_dropped) {}

  void load(const Folder& folder, const Manifest& manifest) {
    for (const Pack& pack : manifest.packs) {
      for_each_row(folder, pack.rows, [&](auto key, auto value) { take_context_row(key, value); });
    }
    for (const auto& [context, refs] : refs_) {
      for (const auto& [key, value] : refs) put(key, value);
    }
    for (const Blob& blob : manifest.tables) {
      for_each_row(folder, blob, [&](auto key, auto value) { take_table_row(key, value); });
    }
    cases::merge(cases_, verdict_.ledger.cases);
    for (const auto& [key, value] : cases_) put(key, value);
    flush();
  }

  const std::map<ContextId, Header>& dropped() const { return dropped_; }
  uint64_t tokens_revoked() const { return tokens_revoked_; }

 private:
  void take_context_row(std::string_view key, std::string_view value) {
    const ContextId context = context_of(key);
    const Row row = row_of(key);
    if (verdict_.has_dropped(context)) {
      if (row == Row::kHeader) dropped_[context] = Header::decode(value);
      if (!with_dropped_) return;
    }
    // Each copy of a header is followed by all the refs of its time, and only the last set counts.
    if (row == Row::kHeader) refs_[context].clear();
    if (row == Row::kRef) {
      refs_[context].emplace_back(key, value);
    } else {
      put(key, value);
    }
  }

  void take_table_row(std::string_view key, std::string_view value) {
    if (keys::Table{key.at(0)} == keys::Table::kTokens && verdict_.tokens &&
        !verdict_.tokens->contains(std::string(key))) {
      ++tokens_revoked_;
    } else if (cases::is_case_row(key)) {
      cases_.emplace(key, value);
    } else {
      put(key, value);
    }
  }

  void put(std::string_view key, std::string_view value) {
    batch_.put(std::string(key), std::string(value));
    batch_bytes_ += key.size() + value.size();
    if (batch_bytes_ >= limits::kMiB) flush();
  }

  void flush() {
    std::ignore = store_.write(std::exchange(batch_, {}));
    batch_bytes_ = 0;
  }

  storage::Store& store_;
  const Verdict& verdict_;
  bool with_dropped_;
  storage::Batch batch_;
  size_t batch_bytes_ = 0;
  std::map<ContextId, std::vector<std::pair<std::string, std::string>>> refs_;
  std::map<ContextId, Header> dropped_;
  cases::Rows cases_;
  uint64_t tokens_revoked_ = 0;
};

// Removes the names, labels and due times of the contexts whose rows were left out.
void unlist(Repository& repository, const std::map<ContextId, Header>& contexts) {
  if (contexts.empty()) return;
  for (const auto& [id, header] : contexts) {
    storage::Batch batch{.owner = std::string(id.view())};
    repository.names().assign(batch, header.name, std::nullopt);
    if (header.due != kNever) batch.erase(keys::due(header.due, id));
    subject_index::remove(batch, id, header.labels);
    reply_index::remove(batch, id, header.reply_tags);
    std::ignore = repository.store().write(batch);
  }
  const storage::Range names = keys::all_of(keys::Table::kNames);
  repository.store().purge({&names, 1});
}

uint64_t replay_all(Repository& repository, const Ledger& ledger) {
  uint64_t replayed = 0;
  for (const auto& [context, entries] : ledger.erasures) {
    std::optional<Transaction> transaction = repository.open(context, Hidden::kInclude);
    if (!transaction) {
      // The context is gone, but its erasures go into the erasure index, so that an old bundle of
      // it is known to lack them.
      storage::Batch batch{.owner = std::string(context.view())};
      for (const LedgerEntry& entry : entries)
        erasure_index::put_erasure(batch, context, entry.erasure(Serial::kNone));
      std::ignore = repository.store().write(batch);
      continue;
    }
    replayed += replay(repository, *transaction, entries);
    erase_due(*transaction);
    transaction.reset();
    repository.open(context, Hidden::kInclude);  // This drops it, if an erasure does so by now.
  }
  return replayed;
}

void settle_doubts(Repository& repository, const Ledger& ledger, bool with_doubtful,
                   Restored& restored) {
  for (const auto& [context, survivors] : ledger.survivors) {
    if (erasure_index::last_forget(repository.store(), context) >= survivors.forgot_at) continue;
    std::optional<Transaction> transaction = repository.open(context, Hidden::kInclude);
    if (!transaction) continue;
    const uint64_t erased = with_doubtful ? 0 : erase_doubtful(repository, *transaction, survivors);
    restored.doubtful += erased;
    restored.contexts_with_doubtful += erased > 0 ? 1 : 0;
    // Record the `forget` here too, so that this store's own backups don't count as older than it.
    erasure_index::add_forget(**transaction, survivors.forgot_at);
    erasure_index::add_unseen(**transaction);
    transaction->save();
  }
}

}  // namespace

Plan plan_restore(const Folder& folder, uint64_t number, const std::vector<std::string>& ledgers) {
  const std::vector<uint64_t> numbers = folder.numbers();
  if (numbers.empty()) refuse("{} holds no backup", folder.path());
  if (number == 0) number = numbers.back();
  if (!std::ranges::binary_search(numbers, number)) {
    refuse("{} has no backup {}; `list` shows those it has", folder.path(), number);
  }
  Plan plan{.manifest = folder.manifest(number)};
  for (const std::string& path : ledgers) {
    plan.ledgers.push_back(
        load_ledger(fs::is_directory(path) ? Folder(path).ledger_path() : path, folder));
  }
  if (std::optional<Ledger> own = ledger_in(folder)) {
    own->time = std::max(own->time, plan.manifest.time);  // The clock may have stepped back.
    plan.ledgers.push_back(std::move(*own));
  } else if (number != numbers.back()) {
    const Time newest = folder.manifest(numbers.back()).time;
    if (std::ranges::none_of(plan.ledgers,
                             [&](const Ledger& each) { return each.time >= newest; })) {
      refuse(
          "{} is missing, so backup {} could bring back what was erased later; restore the newest "
          "backup, or give a ledger that is as new with `ledger`",
          folder.ledger_path(), number);
    }
  }
  return plan;
}

Restored restore(const Folder& folder, const Plan& plan, storage::Store& store, const Clock& clock,
                 Random& random) {
  if (store.has_any(keys::under(""))) refuse("the store to restore into is not empty");
  const Verdict verdict = verdict_of(plan);
  Loader loader(store, verdict, plan.with_dropped);
  loader.load(folder, plan.manifest);
  const auto opened = open_repository(store, clock, random);
  Repository& repository = *opened;
  start_restore_generation(store, clock.now());
  if (!plan.with_dropped) unlist(repository, loader.dropped());
  Restored restored{.erasures = replay_all(repository, verdict.ledger),
                    .erased_up_to = verdict.ledger.time,
                    .dropped = loader.dropped().size(),
                    .tokens_revoked = loader.tokens_revoked()};
  settle_doubts(repository, verdict.ledger, plan.with_doubtful, restored);
  purge_pending(repository);

  const Verified verified = verify(repository, "");
  if (!verified.damage.empty() && !plan.with_damaged) {
    fail(ErrorCode::kDamaged,
         "backup {} has damage in context {} ({}); restore an older one, or take it as it is with "
         "`with_damaged`",
         plan.manifest.number, in_quotes(verified.damage[0].context), verified.damage[0].problem);
  }
  store.sync();
  restored.contexts = verified.contexts;
  restored.commits = verified.commits;
  restored.problems = verified.damage.size();
  return restored;
}

}  // namespace ctxvc::backup
