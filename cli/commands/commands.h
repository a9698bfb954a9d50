#pragma once

#include "cli/command.h"

// Each file here defines its commands beside their handlers. main.cc puts them in one table.
namespace ctxvc::cli {

std::vector<Command> write_commands();
std::vector<Command> read_commands();
std::vector<Command> prompt_commands();
std::vector<Command> attachment_commands();
std::vector<Command> branch_commands();
std::vector<Command> rule_commands();
std::vector<Command> forgetting_commands();
std::vector<Command> rollout_commands();
std::vector<Command> debugging_commands();
std::vector<Command> health_commands();
std::vector<Command> transcript_commands();
std::vector<Command> moving_commands();
std::vector<Command> store_commands();

// Commands that have a file of their own.
Command affected_command();
Command backup_command();
Command bisect_command();
Command bundle_command();
Command call_command();
Command checkout_command();
Command du_command();
Command hook_command();
Command mcp_command();
Command proxy_command();
Command refresh_command();
Command replay_command();
Command drop_command();
Command retain_command();
Command status_command();
Command token_command();
Command try_command();
Command ui_command();
Command unbundle_command();
Command watch_command();

}  // namespace ctxvc::cli
