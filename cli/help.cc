#include "cli/help.h"

#include <fmt/format.h>

#include "base/json_writer.h"

namespace ctxvc::cli {
namespace {

void print_heading(Page& page, std::string_view title) {
  page.line();
  page.line({{std::string(title), Style::kBold}});
}

void print_flags(Page& page, std::string_view title, const Flags& flags) {
  if (flags.empty()) return;
  print_heading(page, title);
  std::vector<Line> rows;
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter == 0 ? "   " : fmt::format("-{},", flag.letter);
    rows.push_back(
        {fmt::format("{} --{} {}", letter, flag.name, flag.placeholder), std::string(flag.help)});
  }
  page.table(rows, "  ");
}

json::Object command_as_json(const Command& command) {
  const auto flag_as_json = [](const Flag& flag) {
    return json::Object()
        .add("name", flag.name)
        .add("value", flag.placeholder)
        .add("help", flag.help);
  };
  return json::Object()
      .add("name", command.name)
      .add("usage", usage_of(command))
      .add("summary", command.summary)
      .add("flags", json::Array::of(command.flags, flag_as_json))
      .add("examples", json::Array::of(command.examples));
}

}  // namespace

void print_overview(Page& page, const Table& table) {
  page.line({"Version control for the context of AI agents."});
  page.line();
  page.line({"usage: ctxvc COMMAND [ARGUMENTS] [FLAGS]"});
  for (const Group& group : table) {
    print_heading(page, group.title);
    for (const Command& command : group.commands) {
      page.line({fmt::format("  {:<12}{}", command.name, command.summary)});
    }
  }
  print_flags(page, "Flags of every command", global_flags());
  page.line();
  page.line({"A context is one conversation or profile, by any name. The first write creates it."});
  page.line({"A revision is a branch, a tag, a commit id, REV~N, turn:N or time:RFC3339."});
  page.line({"A duration is like 90s, 5m, 24h or 7d, and a time like 2027-03-01T09:00:00Z."});
  page.line({"'ctxvc help COMMAND' has a command's flags and examples."});
}

void print_help(Page& page, const Command& command) {
  page.line({"usage: " + usage_of(command)});
  page.line();
  page.line({fmt::format("{}.", command.summary)});
  print_flags(page, "Flags", command.flags);
  print_flags(page, "Flags of every command", global_flags());
  print_heading(page, "Examples");
  for (const std::string_view example : command.examples) page.block("  ", example);
}

std::string help_as_json(const Table& table, const Command* one) {
  json::Array commands;
  for (const Group& group : table) {
    for (const Command& command : group.commands) {
      if (one == nullptr || one == &command) commands.add(command_as_json(command));
    }
  }
  return json::Object().add("commands", commands).json();
}

}  // namespace ctxvc::cli
