#include "cli/print_certificate.h"

#include <fmt/format.h>

#include <array>

#include "base/json_view.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/print.h"
#include "rpc/wire/text.h"

namespace ctxvc::cli {
namespace {

using wire::copy;

std::string time_in(json::View certificate, std::string_view member) {
  return time_text(parse_time(certificate[member].text()).time_since_epoch().count());
}

std::string status_of(json::View it) {
  std::string status = it["status"].text();
  if (status == "planned") return "a dry run; nothing has been changed";
  if (status == "searching") {
    return fmt::format("searching, {} of {} contexts", it["contexts_searched"].raw(),
                       it["contexts_in_scope"].raw());
  }
  if (status == "hidden")
    return "hidden; it can be restored until it is erased at " + time_in(it, "erase_at");
  if (status == "interrupted")
    return "interrupted by the restore of a backup; make the request again";
  return it["completed_at"] ? status + " at " + time_in(it, "completed_at") : status;
}

struct Count {
  std::string_view member;
  std::string_view noun;
  std::string_view rest;
};

std::string counts_in(json::View counts, std::initializer_list<Count> wanted) {
  std::vector<std::string> parts;
  for (const auto& [member, noun, rest] : wanted) {
    if (const double count = counts[member].number().value_or(0); count > 0)
      parts.push_back(counted(static_cast<uint64_t>(count), noun).append(rest));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

void print_reach(Page& page, wire::Forgotten::Entry::Reader entry, bool is_dry_run) {
  const auto receipt = entry.getReceipt();
  if (receipt.getRemovesContext()) {
    if (is_dry_run) page.line({{"remove ", Style::kRed}, copy(receipt.getContext())});
    return;
  }
  const uint64_t values = receipt.getValuesRemoved() + receipt.getValuesRedacted();
  page.line({{values > 0 ? "cut in " : "keep   ", Style::kYellow},
             copy(receipt.getContext()),
             {values > 0 ? fmt::format(" ({})", counted(values, "value")) : "", Style::kDim}});
  for (const auto passage : entry.getPassages()) page.line({"    " + copy(passage)});
  for (const auto key : entry.getFacts()) page.line({"    this fact loses a value: " + copy(key)});
  if (entry.getAttachments() > 0)
    page.line({"    erased whole: " + counted(entry.getAttachments(), "attachment")});
  if (entry.getWrittenForPerson() > 0)
    page.line({fmt::format(
        "    messages and facts of the person that stay: {}; `forget` them here by key or text",
        entry.getWrittenForPerson())});
  if (receipt.getBranchesRenamed() > 0)
    page.line({fmt::format("    branches or tags renamed: {}", receipt.getBranchesRenamed())});
  for (const auto name : entry.getNamesLeft())
    page.line({"    this name or key stays: " + copy(name)});
  if (entry.getCopiesLeft() > 0)
    page.line({"    a near match stays in " + counted(entry.getCopiesLeft(), "value")});
}

}  // namespace

void print_certificate(Page& page, std::string_view certificate) {
  const json::View it(certificate);
  page.line({{it["id"] ? "certificate " + it["id"].text() : "plan", Style::kYellow},
             it["kind"].text() == "subject" ? ": forget a person" : ": forget a text"});
  std::vector<Line> rows;
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) rows.push_back({{label, Style::kDim}, text});
  };
  add("status", status_of(it));
  add("case", it["case"].text());
  add("asked", time_in(it, "requested_at") + " " + it["author"].text());
  add("reason", it["reason"].text());
  add("removed", counts_in(it["removed"], {{"contexts", "context", ""},
                                           {"attachments", "attachment", ""},
                                           {"values", "value", ""}}));
  add("changed",
      counts_in(it["removed"], {{"contexts_changed", "other context", ""},
                                {"values_cut", "value", " cut in part"},
                                {"branches_renamed", "name", " (of branches or tags)"}}));
  add("left",
      counts_in(it["left"], {{"contexts", "context", " that others share or inherit"},
                             {"written_for_person", "value", " of the person's in those"},
                             {"personal_values", "personal value", " whose copies stay"},
                             {"names", "name", " (of keys or contexts)"},
                             {"near_copies", "value", " with a near match"},
                             {"attachments_unsearched", "file", " that can't be searched"},
                             {"damaged_contexts", "damaged context", ", which `verify` lists"}}));
  for (const json::View folder : it["backups"]["ledgers"].elements())
    add("backups", folder.text() + " has it");
  for (const json::View folder : it["backups"]["behind"].elements())
    add("backups", folder.text() + " doesn't have it yet");
  add("WAL", it["wal_position"].text());
  page.table(rows, "  ");
}

void print_certificates(Page& page, wire::Certificates::Reader list) {
  std::vector<Line> rows;
  for (const auto each : list.getCertificates()) {
    const json::View it(wire::view(each));
    rows.push_back({{it["id"].text(), Style::kYellow},
                    it["case"].text(),
                    {time_in(it, "requested_at"), Style::kDim},
                    status_of(it)});
  }
  page.table(rows);
}

void print_case(Page& page, wire::Forgotten::Reader forgotten) {
  constexpr std::array kReasons = {"it is short", "a policy names it",
                                   "it is from a model or the web",
                                   "its context is about others too", "another subject holds it"};
  const std::string_view certificate = wire::view(forgotten.getCertificate());
  const bool is_dry_run = !json::View(certificate)["id"];
  for (const auto entry : forgotten.getReceipts()) print_reach(page, entry, is_dry_run);
  if (const uint64_t more = forgotten.getContexts() - forgotten.getReceipts().size(); more > 0)
    page.line({"and in " + counted(more, "more context")});
  for (const auto each : forgotten.getLeft()) {
    page.line({{"leave  ", Style::kYellow},
               "copies of " + (each.hasKey() ? copy(each.getKey()) : "the id"),
               each.hasText() ? " " + in_quotes(wire::view(each.getText())) : "",
               {fmt::format(", since {}", kReasons.at(static_cast<size_t>(each.getWhy()))),
                Style::kDim}});
  }
  print_certificate(page, certificate);
  if (is_dry_run && forgotten.getLeft().size() > 0)
    page.line({"To cut a value that is left, give it as --text."});
}

}  // namespace ctxvc::cli
