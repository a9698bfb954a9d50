#pragma once

#include <string>
#include <string_view>
#include <vector>

// The table of commands, which drives parsing, help and completion.
//
// Placeholders carry rules: FILE, DIR, ADDRESS and COMMAND may hold any bytes, and all others must
// be UTF-8; only TEXT, VALUE, COMMAND and a positional PREFIX may be empty.
namespace ctxvc::cli {

class Call;

enum class Exit { kDone, kFailed, kInvalid, kConflict, kNotFound, kUnavailable };

struct Flag {
  std::string_view name;
  char letter;                   // Zero if it has no short form.
  std::string_view placeholder;  // Empty if it takes no value.
  std::string_view help;
};

using Flags = std::vector<Flag>;

struct Command {
  std::string_view name;
  // Like "CONTEXT [NAME [REV]]". The argument "A|B" is looked up as A. A last argument that ends in
  // "..." may be repeated, and "COMMAND..." takes the rest of the line as it is.
  std::string_view positionals;
  std::string_view summary;
  Flags flags;
  std::vector<std::string_view> examples;
  Exit (*run)(Call& call);
};

struct Group {
  std::string_view title;
  std::vector<Command> commands;
};

using Table = std::vector<Group>;

// Every command takes these, before or after its name.
Flags global_flags();
inline const Flag kSubjectFlag = {"subject", 0, "ID",
                                  "The context is about this person; may be repeated"};
inline const Flag kTenantFlag = {"tenant", 0, "PREFIX", "The tenant whose subject that is"};
// The flags of every command that makes a commit, then `own`.
Flags write_flags(const Flags& own = {});
// Only the `write_flags` with these names.
Flags write_flags_named(const std::vector<std::string_view>& names);

// Throws kInvalid, with a suggestion, if there is none.
const Command& find_command(const Table& table, std::string_view name);
// Rewrites a message from the daemon for this program: operations become commands, and a request's
// members become flags of `running`, which may be null.
std::string in_command_terms(std::string_view message, const Table& table, const Command* running);

std::string usage_of(const Command& command);

}  // namespace ctxvc::cli
