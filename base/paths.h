#pragma once

#include <string>

// The default paths, on which the daemon and the command agree. These functions read the
// environment, so only the two programs' start-up code calls them.
namespace ctxvc {

// $XDG_DATA_HOME/ctxvc, or ~/.local/share/ctxvc.
std::string default_data_folder();
// $XDG_CONFIG_HOME/ctxvc/config.yaml, or ~/.config/ctxvc/config.yaml.
std::string default_config_file();
// The socket lives beside the data, so that one store has one address in every session.
std::string socket_in(const std::string& data_folder);
// ../share/ctxvc/o200k_base.tiktoken, from the folder of the running program.
std::string default_vocabulary_path();

}  // namespace ctxvc
