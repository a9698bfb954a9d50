#include "cli/print.h"

#include <array>

#include "base/text.h"
#include "base/time.h"
#include "cli/chat.h"
#include "cli/line_diff.h"
#include "cli/print_rules.h"
#include "messages/write/tools.h"
#include "rpc/wire/text.h"

namespace ctxvc::cli {
namespace {

using wire::copy;
using wire::view;

void add_word(std::string& list, std::string_view word, std::string_view separator = ", ") {
  if (!word.empty()) list.append(list.empty() ? "" : separator).append(word);
}

Span decoration(wire::CommitInfo::Reader commit) {
  std::string names;
  for (const auto branch : commit.getBranches()) add_word(names, view(branch));
  for (const auto tag : commit.getTags()) add_word(names, "tag: " + copy(tag));
  return {names.empty() ? "" : " (" + names + ")", Style::kGreen};
}

// The fact's attributes that have no column in the table, leaving out those at their defaults.
std::string remarks_on(wire::Fact::Reader fact) {
  std::string remarks;
  if (fact.getLayer() != wire::Layer::SESSION) add_word(remarks, name_of(fact.getLayer()));
  if (fact.getPii()) add_word(remarks, "pii");
  if (fact.getPriority() != 0) add_word(remarks, fmt::format("priority {}", fact.getPriority()));
  if (fact.getConfidence() != 1) {
    add_word(remarks, fmt::format("confidence {}", fact.getConfidence()));
  }
  if (fact.hasWhen()) add_word(remarks, "when " + copy(fact.getWhen()));
  add_word(remarks, expiry_text(fact.getValidUntil()));
  if (fact.hasInheritedFrom()) add_word(remarks, "from " + copy(fact.getInheritedFrom()));
  return remarks;
}

Line fact_row(wire::Fact::Reader fact) {
  return {{copy(fact.getKey()), Style::kBold},
          copy(fact.getValue()),
          fmt::format("{:.2f}", fact.getWeight()),
          copy(fact.getKind()),
          name_of(fact.getTrust()),
          copy(fact.getSource()),
          {remarks_on(fact), Style::kDim}};
}

void print_facts(Page& page, const std::vector<wire::Snapshot::Reader>& parts) {
  std::vector<Line> rows(1);
  for (const char* title : {"KEY", "VALUE", "WEIGHT", "KIND", "TRUST", "SOURCE"}) {
    rows[0].emplace_back(title, Style::kDim);
  }
  const auto add_absent = [&](std::string key, std::string_view why) {
    rows.push_back({{std::move(key), Style::kDim}, {fmt::format("({})", why), Style::kDim}});
  };
  for (const auto part : parts) {
    for (const auto fact : part.getFacts()) rows.push_back(fact_row(fact));
  }
  for (const auto part : parts) {
    for (const auto fact : part.getDeprecated()) {
      add_absent(copy(fact.getKey()), view(fact.getReason()));
    }
    for (const auto key : part.getRemoved()) add_absent(copy(key), "removed");
  }
  if (rows.size() == 1) return;
  page.line();
  page.table(rows);
}

void print_change(Page& page, const Span& sign, capnp::Text::Reader key, wire::Fact::Reader fact) {
  std::string details = fmt::format("turn {}, {}, {}, {}", fact.getTurn(), view(fact.getKind()),
                                    name_of(fact.getTrust()), view(fact.getSource()));
  add_word(details, remarks_on(fact));
  page.line({{fmt::format("{}{} = {}", sign.text, view(key), view(fact.getValue())), sign.style},
             {"  (" + details + ")", Style::kDim}});
}

// A line for each tool of a list, or for each member of the settings.
std::vector<std::string> entries_in(std::string_view json) {
  std::vector<std::string> lines;
  const json::View value(json);
  for (const auto& [key, member] : value.members())
    lines.push_back(fmt::format("{}: {}", key, member.raw()));
  if (!value.is_array()) return lines;
  for (const messages::Tool& tool : messages::read_tools(value))
    lines.push_back(tool.name + ": " + tool.given);
  return lines;
}

}  // namespace

Span short_id(capnp::Text::Reader commit) {
  constexpr size_t kDigits = 10;
  return {copy(commit).substr(0, kDigits), Style::kYellow};
}

std::string time_text(int64_t microseconds) {
  if (microseconds == 0) return {};
  return format_time(std::chrono::floor<std::chrono::seconds>(Time(Duration(microseconds))));
}

std::string expiry_text(int64_t microseconds) {
  return microseconds == 0 ? "" : "expires " + time_text(microseconds);
}

std::string size_text(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.{}f} {}", size, unit == 0 ? 0 : 1, kUnits.at(unit));
}

std::string link_text(wire::Link::Reader link) {
  std::string text = fmt::format("{} at {}", view(link.getContext()), view(link.getRev()));
  if (!link.hasCanary()) return text;
  return fmt::format("{}, and at {} for {}%{}", text, view(link.getCanary()), link.getPercent(),
                     link.getShadow() ? " in shadow" : "");
}

std::string attachment_text(wire::Attachment::Reader attachment) {
  std::string text = fmt::format("{}  {}, {}", view(attachment.getId()), view(attachment.getType()),
                                 size_text(attachment.getSize()));
  if (attachment.getWidth() > 0)
    text += fmt::format(", {}x{}", attachment.getWidth(), attachment.getHeight());
  if (attachment.getPages() > 0) text += ", " + counted(attachment.getPages(), "page");
  return attachment.hasName() ? fmt::format("{}  {}", text, view(attachment.getName())) : text;
}

void print_committed(Page& page, wire::Committed::Reader committed) {
  page.line({short_id(committed.getCommit()), fmt::format(" turn {}", committed.getTurn()),
             committed.getReplayed() ? " (already applied)" : "",
             committed.getUnchanged() ? " (nothing to change)" : ""});
  for (const auto decision : committed.getLost()) print_decision(page, decision);
  if (committed.hasState()) print_snapshot(page, {committed.getState()});
}

Line commit_in_brief(wire::CommitInfo::Reader commit) {
  const auto title = commit.getMessage().size() > 0 ? commit.getMessage() : commit.getSummary();
  return {short_id(commit.getCommit()),
          decoration(commit),
          {fmt::format(" turn {} ", commit.getTurn()), Style::kDim},
          lines_of(view(title)).front()};
}

std::vector<Line> commit_in_full(wire::CommitInfo::Reader commit) {
  std::vector<Line> lines = {
      {{"commit " + copy(commit.getCommit()), Style::kYellow}, decoration(commit)}};
  const auto add_header = [&](std::string_view name, std::string value) {
    if (!value.empty()) lines.push_back({fmt::format("{:<10}", name), std::move(value)});
  };
  std::string parents;
  for (const auto parent : commit.getParents()) add_word(parents, short_id(parent).text, " ");
  if (commit.getParents().size() > 1) add_header("Merge:", parents);
  add_header("Author:", copy(commit.getAuthor()));
  add_header("Date:", time_text(commit.getTime()));
  add_header("Imported:", time_text(commit.getArrivedAt()));
  add_header("Turn:", std::to_string(commit.getTurn()));
  add_header("Changes:", copy(commit.getSummary()));
  add_header("Metadata:", copy(commit.getMetadata()));
  if (commit.getMessage().size() > 0) {
    lines.emplace_back();
    for (const std::string& line : lines_of(view(commit.getMessage()))) {
      lines.push_back({"    " + line});
    }
  }
  lines.emplace_back();
  return lines;
}

void print_snapshot(Page& page, const std::vector<wire::Snapshot::Reader>& parts) {
  const auto first = parts.front();
  page.line({{"commit " + copy(first.getCommit()), Style::kYellow},
             fmt::format(" turn {}", first.getTurn())});
  for (const auto link : first.getInherits()) {
    page.line({"inherits " + link_text(link)});
  }
  if (first.hasSettings()) page.line({"settings " + copy(first.getSettings())});
  if (first.hasTools()) {
    std::string names;
    for (const messages::Tool& tool : messages::read_tools(json::View(view(first.getTools()))))
      add_word(names, tool.name, ", ");
    page.line({"tools " + names});
  }
  if (first.getSince().size() > 0) page.line({"changes since ", short_id(first.getSince())});
  if (const uint64_t earlier = first.getEarlierMessages(); earlier > 0) {
    page.line({{"after " + counted(earlier, "earlier message"), Style::kDim}});
  }
  for (const auto part : parts) {
    for (const uint64_t id : part.getRemovedMessages()) {
      page.line({{fmt::format("message {:016x} was removed", id), Style::kRed}});
    }
    for (const auto message : part.getMessages()) {
      page.line();
      print_message(page, view(message));
    }
  }
  print_facts(page, parts);
}

void print_diff(Page& page, wire::Diff::Reader diff) {
  const Span minus("- ", Style::kRed);
  const Span plus("+ ", Style::kGreen);
  if (diff.getPolicyChanged()) page.line({{"~ the policy changed", Style::kYellow}});
  if (diff.getInheritsChanged()) page.line({{"~ what it inherits from changed", Style::kYellow}});
  for (const auto& [label, sides] :
       {std::pair("setting", diff.getSettings()), std::pair("tool", diff.getTools())}) {
    if (!sides.hasBefore()) continue;
    const std::vector<std::string> before = entries_in(view(sides.getBefore()));
    const std::vector<std::string> after = entries_in(view(sides.getAfter()));
    for (const auto& [mark, line] : diff_lines(before, after)) {
      if (mark != ' ') page.line({mark == '-' ? minus : plus, fmt::format("{} {}", label, line)});
    }
  }
  for (const auto file : diff.getRemovedAttachments()) page.line({minus, attachment_text(file)});
  for (const auto file : diff.getAddedAttachments()) page.line({plus, attachment_text(file)});
  for (const auto fact : diff.getRemoved()) print_change(page, minus, fact.getKey(), fact);
  for (const auto change : diff.getChanged()) {
    print_change(page, minus, change.getKey(), change.getBefore());
    print_change(page, plus, change.getKey(), change.getAfter());
  }
  for (const auto fact : diff.getAdded()) print_change(page, plus, fact.getKey(), fact);
  for (const auto gone : diff.getMessages().getRemoved()) print_message(page, view(gone), minus);
  for (const auto added : diff.getMessages().getAdded()) print_message(page, view(added), plus);
}

}  // namespace ctxvc::cli
