#include <getopt.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "rpc/server/daemon.h"
#include "rpc/server/repair_command.h"

namespace ctxvc {
namespace {

constexpr std::string_view kUsage =
    R"(usage: ctxvcd [--data DIR] [--socket PATH] [--http HOST:PORT] [--config FILE]

Keeps agents' contexts and serves them to `ctxvc` and other clients. It runs in the foreground,
and stops cleanly on SIGTERM.

  --data DIR      the data folder (default: ~/.local/share/ctxvc)
  --socket PATH   where to listen (default: ctxvc.sock in the data folder)
  --http ADDRESS  serve HTTP on TCP too, to callers with a token
  --config FILE   YAML settings (default: ~/.config/ctxvc/config.yaml, if it exists)
  --repair        save what can be read of a damaged store, list what is lost, and exit
  --version       print the version
  --help          print this
)";

// The command finds the default store without reading this file, so the file must not move it.
Config default_config(const Config& flags) {
  std::error_code unreadable;
  if ((!flags.data.empty() && std::getenv("HOME") == nullptr) ||
      !std::filesystem::exists(default_config_file(), unreadable)) {
    return {};
  }
  Config config = read_config(default_config_file());
  if (!config.data.empty() || !config.socket.empty()) {
    refuse(
        "{} sets `data` or `socket`, where `ctxvc` would not look for them; move the default store "
        "with XDG_DATA_HOME, or give another file with --config",
        default_config_file());
  }
  return config;
}

Config with_defaults(const Config& flags, const std::string& config_file) {
  Config config = config_file.empty() ? default_config(flags) : read_config(config_file);
  if (!flags.data.empty()) config.data = flags.data;
  if (!flags.socket.empty()) config.socket = flags.socket;
  if (!flags.http.empty()) config.http = flags.http;
  if (config.data.empty()) config.data = default_data_folder();
  if (config.socket.empty()) config.socket = socket_in(config.data);
  return config;
}

void run(int argc, char** argv) {
  constexpr std::array<option, 8> kFlags = {{{"data", required_argument, nullptr, 'd'},
                                             {"socket", required_argument, nullptr, 's'},
                                             {"http", required_argument, nullptr, 't'},
                                             {"config", required_argument, nullptr, 'c'},
                                             {"repair", no_argument, nullptr, 'R'},
                                             {"version", no_argument, nullptr, 'v'},
                                             {"help", no_argument, nullptr, 'h'},
                                             {}}};
  Config flags;
  std::string config_file;
  bool repairs = false;
  for (int flag = 0; (flag = ::getopt_long(argc, argv, ":h", kFlags.data(), nullptr)) != -1;) {
    if (flag == 'h') return fmt::print("{}", kUsage);
    if (flag == 'v') return fmt::print("ctxvcd {}\n", CTXVC_VERSION);
    if (flag == 'R') {
      repairs = true;
      continue;
    }
    if (flag == '?' || flag == ':' || *optarg == '\0') {
      refuse("{} {}; see `ctxvcd --help`", in_quotes(argv[optind - 1]),
             flag == '?' ? "is not a flag" : "needs a value");
    }
    (flag == 'd'   ? flags.data
     : flag == 's' ? flags.socket
     : flag == 't' ? flags.http
                   : config_file) = optarg;
  }
  if (optind < argc) refuse("{} is not a flag; see `ctxvcd --help`", in_quotes(argv[optind]));
  if (repairs) return run_repair(with_defaults(flags, config_file).data);
  run_daemon(with_defaults(flags, config_file));
}

}  // namespace
}  // namespace ctxvc

int main(int argc, char** argv) {
  try {
    ctxvc::run(argc, argv);
    return 0;
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "ctxvcd: %s\n", exception.what());
    const auto* error = dynamic_cast<const ctxvc::Error*>(&exception);
    return error != nullptr && error->code() == ctxvc::ErrorCode::kInvalid ? 2 : 1;
  }
}
