#include "cli/system.h"

#include <fcntl.h>
#include <kj/common.h>
#include <kj/io.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"

namespace ctxvc::cli {
namespace {

// Whether to repeat a call that failed. A parent may hand over a descriptor that doesn't block.
bool await_retry(int descriptor, short event) {
  pollfd wanted{.fd = descriptor, .events = event};
  return errno == EINTR || (errno == EAGAIN && ::poll(&wanted, 1, -1) >= 0);
}

std::vector<std::string> environment_with(const std::vector<std::string>& overrides) {
  std::vector<std::string> variables = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    if (std::ranges::none_of(overrides, [&](const auto& each) { return each.starts_with(name); })) {
      variables.emplace_back(*entry);
    }
  }
  return variables;
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || value[0] == '\0') return std::nullopt;
  return value;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (!await_retry(descriptor, POLLOUT)) {
      return false;
    }
  }
  return true;
}

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

void read_pieces(const std::string& path, const std::function<void(std::string_view)>& take) {
  const kj::AutoCloseFd file(path == "-" ? ::dup(STDIN_FILENO)
                                         : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 64 * 1024> buffer;
  while (file.get() >= 0) {
    const ssize_t count = ::read(file, buffer.data(), buffer.size());
    if (count == 0) return;
    if (count > 0) {
      take({buffer.data(), static_cast<size_t>(count)});
    } else if (!await_retry(file, POLLIN)) {
      break;
    }
  }
  const char* reason = std::strerror(errno);
  refuse("can't read {}: {}", input_name(path), reason);
}

std::string read_input(const std::string& path, size_t bytes_max) {
  std::string content;
  read_pieces(path, [&](std::string_view bytes) {
    content += bytes;
    if (content.size() > bytes_max) {
      refuse("{} is over the limit of {} MiB; split it", input_name(path),
             bytes_max / limits::kMiB);
    }
  });
  return content;
}

void make_private_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string folder = path.substr(0, end);
    if (::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      fail(ErrorCode::kFailed, "can't create {}: {}", folder, std::strerror(errno));
    }
  }
}

pid_t spawn(const Launch& launch) {
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_t files;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawn_file_actions_init(&files);

  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  // `sigfillset` leaves out glibc's own two signals, which the child would then ignore.
  std::memset(&signals, 0xFF, sizeof(signals));
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;

  if (launch.input >= 0) ::posix_spawn_file_actions_adddup2(&files, launch.input, STDIN_FILENO);
  if (launch.output_to_stderr) {
    ::posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  }
  if (!launch.detached_log.empty()) {
    flags |= POSIX_SPAWN_SETSID;
    ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, launch.detached_log.c_str(),
                                       O_WRONLY | O_APPEND, 0);
    ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    ::posix_spawn_file_actions_addchdir_np(&files, "/");
  }
  ::posix_spawnattr_setflags(&attributes, flags);

  std::vector<std::string> words = launch.words;
  std::vector<char*> argv = argv_of(words);
  std::vector<std::string> variables = environment_with(launch.variables);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, argv[0], &files, &attributes, argv.data(), argv_of(variables).data());
  ::posix_spawn_file_actions_destroy(&files);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) fail(ErrorCode::kFailed, "can't run {}: {}", words[0], std::strerror(error));
  return child;
}

std::vector<char*> argv_of(std::vector<std::string>& words) {
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  return argv;
}

int supervise(const Launch& launch) {
  sigset_t awaited;
  sigset_t before;
  ::sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM})
    ::sigaddset(&awaited, signal);
  std::signal(SIGCHLD, SIG_DFL);  // If SIGCHLD is ignored, no exit status is kept.
  ::sigprocmask(SIG_BLOCK, &awaited, &before);
  KJ_DEFER(::sigprocmask(SIG_SETMASK, &before, nullptr));

  const pid_t child = spawn(launch);
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t received{};
    const int signal = ::sigwaitinfo(&awaited, &received);
    // A signal from the terminal reaches the child directly, so it is not forwarded.
    if (signal > 0 && signal != SIGCHLD && received.si_code != SI_KERNEL) ::kill(child, signal);
  }
  return status;
}

std::string describe_exit(int status) {
  return WIFEXITED(status) ? fmt::format("exited with status {}", WEXITSTATUS(status))
                           : fmt::format("was killed by signal {}", WTERMSIG(status));
}

}  // namespace ctxvc::cli
