#include "engine/operations/audit.h"

#include "base/error.h"
#include "engine/operations/page.h"
#include "engine/reading/reading.h"

namespace ctxvc {
namespace {

std::string explain(const DecisionView& decision) {
  using enum Decision::Ground;
  const std::string key = in_quotes(decision.key);
  const std::string standing = in_quotes(decision.standing.source);
  const std::string offered = in_quotes(decision.offered.source);
  if (decision.ground == kResolved) return fmt::format("a person settled {}", key);
  if (decision.ground == kCritical) {
    return fmt::format(
        "{} is critical, so the change from {} waits; settle it with `ctxvc resolve`", key,
        offered);
  }
  if (decision.ground == kForced)
    return fmt::format("{} forced {} over {}", offered, key, standing);
  const std::string_view why = decision.ground == kAuthority     ? "has the higher authority"
                               : decision.ground == kLaterCommit ? "wrote it later"
                                                                 : "observed it later";
  if (decision.verdict == Decision::Verdict::kReplaced) {
    return fmt::format("{} takes {} from {}, as it {}", offered, key, standing, why);
  }
  return fmt::format(
      "{} keeps {} against {}, as it {}; to override, write with --force or from a "
      "--source of higher authority",
      standing, key, offered, why);
}

}  // namespace

size_t DecisionView::size_bytes() const {
  size_t bytes = sizeof(*this) + key.size() + explanation.size() + branch.size() + author.size();
  for (const Side* side : {&standing, &offered}) {
    bytes += side->source.size() + (side->value ? side->value->bytes.size() : 0);
  }
  return bytes;
}

DecisionView view_of(Context& context, const JournalEntry& entry, const Decision& decision) {
  Values& values = context.values();
  const auto side = [&](const Decision::Side& stored) -> DecisionView::Side {
    return {values.readable(stored.value), source_of(values, stored.authority, stored.source)};
  };
  DecisionView view{decision.key, decision.verdict, decision.ground, side(decision.standing),
                    side(decision.offered)};
  view.explanation = explain(view);
  view.time = entry.time;
  view.branch = entry.branch;
  view.author = values.text(entry.author);
  return view;
}

std::string_view name_of(Notice::Kind kind) {
  return std::array{"forgotten",
                    "restored",
                    "erased",
                    "asked_for_forgotten",
                    "wrote_forgotten",
                    "detected",
                    "relied_on_deprecated",
                    "breaker",
                    "unhealthy",
                    "erasure_overdue"}
      .at(raw(kind));
}

NoticeView view_of(const JournalEntry& entry, const Notice& notice) {
  constexpr std::array kTexts = {
      "something was forgotten; let go of what you hold, and read again",
      "something forgotten was restored; read again",
      "something forgotten was erased",
      "a caller asked for something that is being forgotten",
      "a caller wrote again something that is being forgotten",
      "a write held personal data",
      "a reply relied on a fact that was not live",
      "too many validations were red, so the breaker has tripped",
      "a figure of health is past its threshold; `ctxvc health` shows it",
      "forgotten values are on the disk past their time; run `ctxvc status`"};
  return {notice, entry.time, kTexts.at(raw(notice.kind))};
}

Audit audit(Engine& engine, std::string_view context, std::string_view key, std::string_view page) {
  const Handle handle = engine.open(context);
  // A cursor holds an entry's serial, and how many of its decisions have been given.
  const std::vector<uint64_t> cursor =
      page.empty() ? std::vector<uint64_t>{0, 0} : read_page_cursor(*handle, page, 2);
  Audit audit;
  PageBudget budget;
  const auto add_entry = [&](const JournalEntry& entry) {
    const CommitPtr commit =
        entry.decisions.empty() ? nullptr : handle->commits().find(entry.serial);
    for (size_t i = raw(entry.serial) == cursor[0] ? cursor[1] : 0;; ++i) {
      if (budget.full()) {
        audit.next = page_cursor(*handle, {raw(entry.serial), i});
        return false;
      }
      if (i >= entry.decisions.size()) break;
      if (!key.empty() && entry.decisions[i].key != key) continue;
      DecisionView& view =
          audit.decisions.emplace_back(view_of(*handle, entry, entry.decisions[i]));
      if (commit) view.commit = commit->id;
      budget.spend(view.size_bytes());
    }
    for (const Notice& notice : notices_of(*handle, entry)) {
      if (!key.empty() && notice.key != key) continue;
      budget.spend(sizeof(Receipt) + notice.key.size());
      if (notice.is_alert()) audit.alerts.push_back(view_of(entry, notice));
      if (notice.kind == Notice::Kind::kForgotten) {
        audit.erasures.push_back(receipt_of(*handle, handle->erasure(notice.erasure)));
      }
    }
    return true;
  };
  read_journal(*handle, Serial{cursor[0]}, handle->header().last_serial, add_entry);
  return audit;
}

}  // namespace ctxvc
