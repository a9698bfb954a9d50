#include "cli/print_rules.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "cli/print.h"
#include "rpc/wire/text.h"

namespace ctxvc::cli {
namespace {

using wire::copy;
using wire::view;

std::string brief(capnp::Text::Reader value) {
  constexpr size_t kBytesMax = 200;
  return std::string(utf8_prefix(view(value), kBytesMax)) + (value.size() > kBytesMax ? "..." : "");
}

template <typename Texts>
std::string joined(Texts texts) {
  std::string out;
  for (const auto each : texts) out.append(out.empty() ? "" : ", ").append(view(each));
  return out;
}

void print_detail(Page& page, std::string_view label, const std::string& text) {
  if (!text.empty()) page.line({{fmt::format("  {:<10}", label), Style::kDim}, text});
}

Line side_row(const char* label, const std::string& value, capnp::Text::Reader source) {
  return {{label, Style::kDim},
          value.empty() ? Span("(none)", Style::kDim) : Span(value),
          copy(source)};
}

void print_facts(Page& page, const char* title, capnp::List<wire::Fact>::Reader facts) {
  if (facts.size() == 0) return;
  page.line({{title, Style::kBold}});
  std::vector<Line> rows;
  for (const auto fact : facts) {
    rows.push_back({copy(fact.getKey()),
                    brief(fact.getValue()),
                    copy(fact.getSource()),
                    {fmt::format("confidence {}", fact.getConfidence()), Style::kDim}});
  }
  page.table(rows, "  ");
}

}  // namespace

void print_lines(Page& page, std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  for (std::string& line : lines_of(text)) page.line({std::move(line)});
}

void print_decision(Page& page, wire::Decision::Reader decision) {
  page.line({{copy(decision.getVerdict()) + " ",
              decision.getVerdict() == "replaced" ? Style::kGreen : Style::kYellow},
             {copy(decision.getKey()), Style::kBold},
             {fmt::format(" by the rule {}", view(decision.getRule())), Style::kDim}});
  const auto standing = decision.getStanding();
  const auto offered = decision.getOffered();
  page.table({side_row("standing", brief(standing.getValue()), standing.getSource()),
              side_row("offered", brief(offered.getValue()), offered.getSource())},
             "  ");
}

Line notice_in_brief(wire::Notice::Reader notice) {
  Line line = {{copy(notice.getKind()) + " ", Style::kYellow}, copy(notice.getMessage())};
  if (notice.hasKey()) line.emplace_back(" (key " + copy(notice.getKey()) + ")");
  if (notice.hasDetector()) line.emplace_back(" (" + copy(notice.getDetector()) + ")");
  if (notice.getReceipt() != 0)
    line.emplace_back(fmt::format(" (receipt {})", notice.getReceipt()));
  return line;
}

void print_validation(Page& page, wire::Validation::Reader validation) {
  const std::array<Span, 3> statuses = {
      {{"green", Style::kGreen}, {"yellow", Style::kYellow}, {"red", Style::kRed}}};
  page.line({statuses.at(static_cast<size_t>(validation.getStatus()))});
  for (const auto error : validation.getErrors()) {
    page.line({{"  error    ", Style::kRed}, copy(error.getMessage())});
  }
  for (const auto warning : validation.getWarnings()) {
    page.line({{"  warning  ", Style::kYellow}, copy(warning.getMessage())});
  }
}

void print_review(Page& page, wire::Review::Reader review) {
  for (const auto claim : review.getConflicts()) {
    page.line({{"Disputed: " + copy(claim.getKey()), Style::kBold}});
    const auto standing = claim.getStanding();
    page.table({side_row("standing", brief(standing.getValue()), standing.getSource()),
                side_row("offered", brief(claim.getOffered().getValue()), claim.getOfferedBy())},
               "  ");
  }
  print_facts(page, "Doubtful", review.getDoubtful());
  print_facts(page, "To ask the user about", review.getUnverified());
  for (const auto hold : review.getHolds())
    page.line({{"Hold: ", Style::kBold}, copy(hold.getMessage())});
  for (const auto interrupt : review.getInterrupts()) {
    const std::string node = interrupt.getNode().size() > 0 ? copy(interrupt.getNode()) : "a task";
    page.line({{fmt::format("The graph waits in {}: ", node), Style::kBold},
               brief(interrupt.getValue())});
  }
  if (review.getInterrupts().size() + review.getConflicts().size() + review.getDoubtful().size() +
          review.getUnverified().size() + review.getHolds().size() ==
      0) {
    page.line({"Nothing waits"});
  }
}

void print_audit(Page& page, wire::Audit::Reader audit) {
  for (const auto decision : audit.getDecisions()) {
    print_decision(page, decision);
    page.line({{fmt::format("  {}{} on {} {} ", time_text(decision.getTime()),
                            decision.hasContext() ? " in " + copy(decision.getContext()) : "",
                            view(decision.getBranch()), view(decision.getAuthor())),
                Style::kDim},
               short_id(decision.getCommit())});
  }
  for (const auto receipt : audit.getErasures()) print_receipt(page, receipt);
  for (const auto alert : audit.getAlerts()) {
    Line line = notice_in_brief(alert);
    if (alert.hasRaisedIn()) line.emplace_back(" in " + copy(alert.getRaisedIn()));
    line.emplace_back(" " + time_text(alert.getTime()), Style::kDim);
    page.line(line);
  }
}

std::string backups_behind_text(uint64_t folders) {
  return fmt::format("{} can't be told yet, and the daemon keeps trying; `ctxvc backup` says why",
                     counted(folders, "backup folder"));
}

void print_receipt(Page& page, wire::Receipt::Reader receipt) {
  // The key is empty for an erasure that a restore made, and for one that outlived a drop.
  const std::string key = copy(receipt.getKey());
  const std::array<std::string, 4> scopes = {key.empty() ? "some values" : "the key " + key,
                                             "a text", "everything", "an attachment"};
  const std::array<std::string, 5> statuses = {
      "nothing has been changed",
      "hidden; it can be restored until it is erased at " + time_text(receipt.getEraseAt()),
      "being erased from the store", "erased at " + time_text(receipt.getSettledAt()),
      "restored at " + time_text(receipt.getSettledAt())};
  page.line({{receipt.getReceipt() == 0 ? "plan" : fmt::format("receipt {}", receipt.getReceipt()),
              Style::kYellow},
             fmt::format(": forget {} in {}", scopes.at(static_cast<size_t>(receipt.getScope())),
                         view(receipt.getContext()))});
  print_detail(page, "status", statuses.at(static_cast<size_t>(receipt.getStatus())));
  if (receipt.hasMayRemainIn()) {
    print_detail(page, "left", "bytes may remain in " + copy(receipt.getMayRemainIn()));
  }
  if (receipt.getBackupsBehind() > 0)
    print_detail(page, "backups", backups_behind_text(receipt.getBackupsBehind()));
  print_detail(page, "values",
               fmt::format("{} removed, {} cut in part", receipt.getValuesRemoved(),
                           receipt.getValuesRedacted()));
  if (receipt.getBranchesRenamed() > 0)
    print_detail(page, "renamed",
                 counted(receipt.getBranchesRenamed(), "name") + " (of branches or tags)");
  print_detail(page, "request", copy(receipt.getCertificate()));
  print_detail(page, "asked",
               time_text(receipt.getRequestedAt()) + " " + copy(receipt.getAuthor()));
  print_detail(page, "reason", copy(receipt.getReason()));
}

void print_forgotten(Page& page, wire::Forgotten::Reader forgotten, bool is_dry_run) {
  if (forgotten.getContexts() == 0) page.line({"Found no copy"});
  for (const auto entry : forgotten.getReceipts()) {
    if (is_dry_run || entry.getReceipt().getReceipt() != 0) {
      print_receipt(page, entry.getReceipt());
    } else {
      page.line({"nothing to erase in " + copy(entry.getReceipt().getContext())});
    }
    print_detail(page, "facts", joined(entry.getFacts()));
    if (entry.getMessages() > 0)
      print_detail(page, "messages", std::to_string(entry.getMessages()));
    if (entry.getAttachments() > 0)
      print_detail(page, "files", std::to_string(entry.getAttachments()));
    if (entry.getNamesLeft().size() > 0) {
      print_detail(
          page, "left",
          "names that hold it, which only `drop` removes: " + joined(entry.getNamesLeft()));
    }
    if (entry.getCopiesLeft() > 0) {
      print_detail(page, "left",
                   counted(entry.getCopiesLeft(), "value") +
                       " with a near match, such as a longer word or a short value's text");
    }
  }
  if (forgotten.getContexts() > forgotten.getReceipts().size()) {
    page.line({"and in " +
               counted(forgotten.getContexts() - forgotten.getReceipts().size(), "more context")});
  }
  if (forgotten.getBackupsBehind() > 0 && forgotten.getReceipts().size() == 0) {
    page.line({backups_behind_text(forgotten.getBackupsBehind())});
  }
  if (forgotten.getShortValues() > 0) {
    page.line(
        {"Copies of a value under 8 characters, or one that the policy names, are left; use "
         "--text."});
  }
  if (const uint64_t count = forgotten.getAttachmentsUnsearched(); count > 0) {
    page.line({"Could not search " + counted(count, "attachment") +
               "; look through `ctxvc attachments`, and use --attachment."});
  }
  if (forgotten.getTrimmed() > 0) {
    page.line(
        {"History has been trimmed. Copies of values that went with it are left; use --text."});
  }
}

}  // namespace ctxvc::cli
