#include <array>

#include "base/error.h"
#include "base/text.h"
#include "cli/help.h"

// The scripts complete commands, flags and files. They never call the daemon, so no stored name
// reaches a shell.
namespace ctxvc::cli {
namespace {

std::vector<const Command*> commands_in(const Table& table) {
  std::vector<const Command*> commands;
  for (const Group& group : table) {
    for (const Command& command : group.commands) commands.push_back(&command);
  }
  return commands;
}

std::string words_of(const Flags& flags) {
  std::string words;
  for (const Flag& flag : flags) words += fmt::format(" --{}", flag.name);
  return words;
}

// Shell code, for bash and zsh alike, that sets `offer` from `current` and the `earlier` words.
std::string choose_offer(const Table& table) {
  std::string names;
  std::string cases;
  for (const Command* command : commands_in(table)) {
    names += fmt::format(" {}", command->name);
    cases += fmt::format("      {}) name=$word flags='{}'; break ;;\n", command->name,
                         words_of(command->flags));
  }
  return fmt::format(R"(  local word name= flags= offer=
  for word in "${{earlier[@]}}"; do
    case $word in
{}    esac
  done
  case $name:$current in
    *:-*) offer="$flags{}" ;;
    :* | help:*) offer='{}' ;;
    completion:*) offer='bash zsh fish' ;;
  esac
)",
                     cases, words_of(global_flags()), names);
}

std::string bash_script(const Table& table) {
  return R"sh(_ctxvc() {
  local current=${COMP_WORDS[COMP_CWORD]} earlier=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
)sh" + choose_offer(table) +
         R"sh(  COMPREPLY=($(compgen -W "$offer" -- "$current"))
}
complete -o default -F _ctxvc ctxvc
)sh";
}

std::string zsh_script(const Table& table) {
  return R"sh(#compdef ctxvc
_ctxvc() {
  local current=${words[CURRENT]}
  local -a earlier
  earlier=("${(@)words[2,CURRENT-1]}")
)sh" + choose_offer(table) +
         R"sh(  if [[ -n $offer ]]; then compadd -- ${=offer}; else _files; fi
}
if [[ ${funcstack[1]} == _ctxvc ]]; then _ctxvc "$@"; else compdef _ctxvc ctxvc; fi
)sh";
}

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? "\\" : "").append(1, c);
  return quoted + "'";
}

std::string fish_flags(const Flags& flags, std::string_view condition) {
  std::string script;
  for (const Flag& flag : flags) {
    script += fmt::format("complete -c ctxvc{} -l {}{}{} -d {}\n", condition, flag.name,
                          flag.letter == 0 ? "" : fmt::format(" -s {}", flag.letter),
                          flag.placeholder.empty() ? "" : " -r", fish_quoted(flag.help));
  }
  return script;
}

std::string fish_script(const Table& table) {
  std::string script = fish_flags(global_flags(), "");
  for (const Command* command : commands_in(table)) {
    script += fmt::format("complete -c ctxvc -f -n __fish_use_subcommand -a {} -d {}\n",
                          command->name, fish_quoted(command->summary));
    script += fish_flags(command->flags,
                         fmt::format(" -n '__fish_seen_subcommand_from {}'", command->name));
  }
  return script;
}

}  // namespace

std::string completion_script(const Table& table, std::string_view shell) {
  constexpr std::array<std::string_view, 3> kShells = {"bash", "zsh", "fish"};
  if (shell == "bash") return bash_script(table);
  if (shell == "zsh") return zsh_script(table);
  if (shell == "fish") return fish_script(table);
  refuse("there is no completion for {}; {}", in_quotes(shell), suggest(shell, kShells));
}

}  // namespace ctxvc::cli
