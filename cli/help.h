#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"
#include "cli/page.h"

// Help, the man page and completion, all generated from the table of commands.
namespace ctxvc::cli {

void print_overview(Page& page, const Table& table);
void print_help(Page& page, const Command& command);
// The commands, or only `one` unless it is null, with their flags and examples.
std::string help_as_json(const Table& table, const Command* one);
// ctxvc(1), in roff.
std::string manual_page(const Table& table);

// Throws kInvalid unless `shell` is bash, zsh or fish.
std::string completion_script(const Table& table, std::string_view shell);

}  // namespace ctxvc::cli
