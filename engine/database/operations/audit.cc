#include "base/error.h"
#include "engine/context/reading/reading.h"
#include "engine/database/database.h"
#include "engine/repository/history/page.h"
#include "engine/repository/listing/pages.h"

namespace ctxvc {
namespace {

// Adds entries until the page is full, and then sets `audit.next`.
void add_journal(const Transaction& transaction, std::string_view key, std::string_view page,
                 PageBudget& budget, Audit& audit) {
  // A cursor holds an entry's serial, and how many of its decisions have been returned.
  const std::vector<uint64_t> cursor =
      page.empty() ? std::vector<uint64_t>{0, 0} : read_page_cursor(*transaction, page, 2);
  const auto add_entry = [&](const JournalEntry& entry) {
    const CommitPtr commit =
        entry.decisions.empty() ? nullptr : transaction->commits().find(entry.serial);
    for (size_t i = raw(entry.serial) == cursor[0] ? cursor[1] : 0;; ++i) {
      if (budget.full()) {
        audit.next = page_cursor(*transaction, {raw(entry.serial), i});
        return false;
      }
      if (i >= entry.decisions.size()) break;
      if (!key.empty() && entry.decisions[i].key != key) continue;
      DecisionView& view =
          audit.decisions.emplace_back(view_of(*transaction, entry, entry.decisions[i]));
      if (commit) view.commit = commit->id;
      budget.spend(view.size_bytes());
    }
    for (const Notice& notice : notices_of(*transaction, entry)) {
      if (!key.empty() && notice.key != key) continue;
      budget.spend(sizeof(Receipt) + notice.key.size());
      if (notice.is_alert()) audit.alerts.push_back(view_of(entry, notice));
      if (notice.kind == Notice::Kind::kForgotten) {
        audit.erasures.push_back(receipt_of(*transaction, transaction->erasure(notice.erasure)));
      }
    }
    return true;
  };
  read_journal(*transaction, Serial{cursor[0]}, transaction->last_serial(), add_entry);
}

}  // namespace

Audit Database::audit(std::string_view context, std::string_view key, std::string_view page) {
  return engine_.run([&] {
    Audit audit;
    PageBudget budget;
    add_journal(repository_->open(context), key, page, budget, audit);
    return audit;
  });
}

Audit Database::audit_under(std::string_view prefix, std::string_view key, std::string_view page) {
  return engine_.run([&] {
    if (page.empty()) require_any_under(*repository_, prefix);
    Audit audit;
    PageBudget budget;
    const auto add = [&](const Transaction& transaction, std::string_view inner_page) {
      add_journal(transaction, key, inner_page, budget, audit);
      audit.decided_in.resize(audit.decisions.size(), transaction->name());
      audit.alerted_in.resize(audit.alerts.size(), transaction->name());
      return audit.next;
    };
    audit.next = page_across(*repository_, names_under(*repository_, prefix), page, budget, add);
    return audit;
  });
}

}  // namespace ctxvc
