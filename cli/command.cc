#include "cli/command.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace ctxvc::cli {

Flags global_flags() {
  return {{"json", 0, "", "Print one JSON document"},
          {"address", 0, "ADDRESS", "unix:PATH, or a list (default: $CTXVC_ADDRESS)"},
          {"color", 0, "WHEN", "always, never or auto"},
          {"help", 'h', "", "Explain the command"},
          {"version", 0, "", "Print the version"}};
}

Flags write_flags(const Flags& own) {
  Flags flags = {
      {"branch", 'b', "BRANCH", "Write to this branch (default: $CTXVC_BRANCH, else main)"},
      {"message", 'm', "TEXT", "Describe the commit"},
      {"expect", 0, "COMMIT", "Write only if the branch is still there; none for a new context"},
      {"request-id", 0, "ID", "Make a retry safe: the same id is applied once"},
      {"author", 0, "NAME", "Who writes (default: $CTXVC_AUTHOR, else $USER)"},
      {"metadata", 0, "JSON", "Attach this to the commit"},
      kSubjectFlag,
      kTenantFlag};
  flags.insert(flags.end(), own.begin(), own.end());
  return flags;
}

Flags write_flags_named(const std::vector<std::string_view>& names) {
  Flags flags = write_flags();
  std::erase_if(flags, [&](const Flag& flag) { return std::ranges::count(names, flag.name) == 0; });
  return flags;
}

const Command& find_command(const Table& table, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Group& group : table) {
    for (const Command& command : group.commands) {
      if (command.name == name) return command;
      names.push_back(command.name);
    }
  }
  // Advice for commands that git and other tools have.
  constexpr std::pair<std::string_view, std::string_view> kHabits[] = {
      {"init", "the first write creates a context"},
      {"list", "use 'ls'"},
      {"rm", "use 'unset', 'forget' or 'drop'"},
      {"delete", "use 'unset', 'forget' or 'drop'"},
      {"grep", "use 'search'"},
      {"reset", "use 'rollback'"},
      {"clone", "use 'pull'"},
      {"version", "use --version"}};
  for (const auto& [habit, advice] : kHabits) {
    if (name == habit) refuse("{} is not a command; {}", in_quotes(name), advice);
  }
  refuse("{} is not a command; {}", in_quotes(name),
         closest(name, names) ? suggest(name, names) : "'ctxvc help' lists them");
}

std::string usage_of(const Command& command) {
  return fmt::format("ctxvc {}{}{}", command.name, command.positionals.empty() ? "" : " ",
                     command.positionals);
}

std::string in_command_terms(std::string_view message, const Table& table, const Command* running) {
  return respelled(message, [&](std::string_view name) -> std::string {
    std::string flag = as_flag(name);
    if (running != nullptr && std::ranges::count(running->flags, flag.substr(2), &Flag::name) > 0)
      return flag;
    std::string words(name);
    std::ranges::replace(words, '/', ' ');
    for (const Group& group : table) {
      if (std::ranges::count(group.commands, name.substr(0, name.find('/')), &Command::name) > 0)
        return "`ctxvc " + words + "`";
    }
    return "";
  });
}

}  // namespace ctxvc::cli
