#include "engine/context/reading/journal_views.h"

#include <array>

#include "engine/context/reading/reading.h"

namespace ctxvc {

namespace {

std::string explain(const DecisionView& decision) {
  using enum Decision::Ground;
  const std::string key = in_quotes(decision.key);
  const std::string standing = in_quotes(decision.standing.source);
  const std::string offered = in_quotes(decision.offered.source);
  if (decision.ground == kResolved) return fmt::format("a person settled {}", key);
  if (decision.ground == kCritical) {
    return fmt::format("{} is critical, so the change from {} waits; settle it with `resolve`", key,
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
      "{} keeps {} against {}, as it {}; to override, write with `force` or from a "
      "`source` of higher authority",
      standing, key, offered, why);
}

}  // namespace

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
  constexpr std::array kTexts = {"something was forgotten; let go of what you hold, and read again",
                                 "something forgotten was restored; read again",
                                 "something forgotten was erased",
                                 "a caller asked for something that is being forgotten",
                                 "a caller wrote again something that is being forgotten",
                                 "a write held personal data",
                                 "a reply relied on a fact that was not live",
                                 "too many validations were red, so the breaker has tripped",
                                 "a figure of health is past its threshold; `health` shows it",
                                 "forgotten values are on the disk past their time; run `status`"};
  return {notice, entry.time, kTexts.at(raw(notice.kind))};
}

}  // namespace ctxvc
