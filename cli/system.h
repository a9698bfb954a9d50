#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the command needs of the operating system.
namespace ctxvc::cli {

// An empty variable counts as unset.
std::optional<std::string> environment(const char* name);

// Returns false, with `errno` set, if a write fails.
bool write_all(int descriptor, std::string_view bytes);

// Passes the bytes of a file, or of standard input for "-", to `take` as they arrive. Throws
// kInvalid if they can't be read.
void read_pieces(const std::string& path, const std::function<void(std::string_view)>& take);
// Like `read_pieces`, but returns all the bytes. Also throws if there are more than `bytes_max`.
std::string read_input(const std::string& path, size_t bytes_max);
// "standard input" for "-", else the path.
std::string input_name(const std::string& path);

// Creates what is missing of a folder and those above it, for their owner alone.
void make_private_folders(const std::string& path);

struct Launch {
  std::vector<std::string> words;  // The program, which is looked for on PATH, and its arguments.
  std::vector<std::string> variables;  // As NAME=VALUE, on top of our own.
  bool output_to_stderr = false;
  int input = -1;  // A descriptor for its standard input. By default ours.
  // If set, the process gets its own session, inherits neither our descriptors nor our working
  // directory, and appends its standard error to this file.
  std::string detached_log;
};

// Starts a process with no signal blocked or ignored. Throws kFailed if it can't be run.
pid_t spawn(const Launch& launch);

// Runs a process to its end, and forwards termination signals to it, so that the caller survives to
// clean up. Returns the status of `waitpid`.
int supervise(const Launch& launch);

// Pointers into `words`, and a null one after them.
std::vector<char*> argv_of(std::vector<std::string>& words);

// "exited with status 2" or "was killed by signal 9", from a status of `waitpid`.
std::string describe_exit(int status);

}  // namespace ctxvc::cli
