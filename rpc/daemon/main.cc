#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <map>

#include "base/database_url.h"
#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "rpc/daemon/backups.h"
#include "rpc/daemon/daemon.h"
#include "rpc/daemon/migrate_command.h"
#include "rpc/daemon/repair_command.h"

namespace ctxvc {
namespace {

constexpr std::string_view kUsage =
    R"(usage: ctxvcd [--data DIR] [--socket PATH] [--http HOST:PORT] [--config FILE]
       ctxvcd --postgres URL [--socket PATH] [--http HOST:PORT] [--config FILE]
       ctxvcd --restore DIR [--data DIR] [--backup N] [--ledger PATH]... [--replace]
       ctxvcd --migrate-to postgres|data --data DIR --postgres URL [--with-damaged]
       ctxvcd --list DIR | --check DIR

Keeps agents' contexts and serves them to `ctxvc` and other clients. It runs in the foreground,
and stops cleanly on SIGTERM.

  --data DIR      the data folder (default: ~/.local/share/ctxvc)
  --postgres URL  keep the store in this database, which other daemons may serve too
  --socket PATH   where to listen (default: ctxvc.sock in the data folder)
  --http ADDRESS  serve HTTP on TCP too, to callers with a token
  --config FILE   YAML settings (default: ~/.config/ctxvc/config.yaml, if it exists)
  --repair        save what can be read of a damaged store, list what is lost, and exit
  --migrate-to X  copy the store to `postgres` or to `data` from the other, verify it, and exit;
                  run it again to go on after an interruption
  --accept-clock  confirm that the date is right, after a start was refused for it, and exit
  --version       print the version
  --help          print this

With a folder that `ctxvc backup` wrote, it does one of these and exits:

  --list DIR      list the backups
  --check DIR     compare every file with its SHA-256
  --restore DIR   restore into the data folder, with later erasures applied
    --backup N      this backup, rather than the newest
    --ledger PATH   apply this erasure ledger too, or this folder's
    --replace       move aside the store that is there
    --with-dropped  bring back contexts that were dropped after the backup
    --with-doubtful bring back values that a later `forget` could not look at
    --with-damaged  accept contexts that fail `verify`
)";

// Reads the default configuration file. `ctxvc` finds the default store without reading that file,
// so the file must not move the store.
Config default_config(const Config& flags) {
  std::error_code unreadable;
  if (((!flags.data.empty() || !flags.postgres.empty()) && std::getenv("HOME") == nullptr) ||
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
  if (!flags.postgres.empty()) config.postgres = flags.postgres;
  // On PostgreSQL, the folder is only a place for the socket.
  if (config.data.empty() && (config.postgres.empty() || config.socket.empty()))
    config.data = default_data_folder();
  if (config.socket.empty()) config.socket = socket_in(config.data);
  return config;
}

void refuse_stray_url(std::string_view word) {
  if (!is_database_url(word)) return;
  refuse("a database's URL goes after --postgres, as one word; see `ctxvcd --help`");
}

// The values given for each flag, in order.
class Flags {
 public:
  Flags(int argc, char** argv) {
    const auto with_value = [](const char* name) {
      return option{name, required_argument, nullptr, 0};
    };
    const auto alone = [](const char* name) { return option{name, no_argument, nullptr, 0}; };
    const std::array known = {alone("help"),          alone("version"),
                              with_value("data"),     with_value("socket"),
                              with_value("http"),     with_value("config"),
                              with_value("list"),     with_value("check"),
                              with_value("restore"),  with_value("backup"),
                              with_value("ledger"),   alone("replace"),
                              alone("with-dropped"),  alone("with-doubtful"),
                              alone("with-damaged"),  alone("repair"),
                              with_value("postgres"), with_value("migrate-to"),
                              alone("accept-clock"),  option{}};
    int index = 0;
    for (int flag = 0; (flag = ::getopt_long(argc, argv, ":h", known.data(), &index)) != -1;) {
      if (flag == '?' || flag == ':') {
        refuse_stray_url(argv[optind - 1]);
        refuse("{} {}; see `ctxvcd --help`", in_quotes(argv[optind - 1]),
               flag == '?' ? "is not a flag" : "needs a value");
      }
      const std::string name = flag == 'h' ? "help" : known.at(index).name;
      const std::string& value = values_[name].emplace_back(optarg != nullptr ? optarg : "");
      if (optarg != nullptr && value.empty())
        refuse("'--{}' needs a value; see `ctxvcd --help`", name);
      if (name != "postgres") refuse_stray_url(value);
    }
    if (optind == argc) return;
    refuse_stray_url(argv[optind]);
    refuse("{} is not a flag; see `ctxvcd --help`", in_quotes(argv[optind]));
  }

  bool has(const std::string& name) const { return values_.contains(name); }
  std::vector<std::string> all(const std::string& name) const {
    return has(name) ? values_.at(name) : std::vector<std::string>();
  }
  // The flag's last value, or else empty.
  std::string operator[](const std::string& name) const {
    return has(name) ? values_.at(name).back() : "";
  }

  void allow_only(std::string_view task, std::initializer_list<std::string_view> names) const {
    for (const auto& [name, values] : values_) {
      if (std::ranges::count(names, name) > 0) continue;
      refuse("--{} has no use in {}; see `ctxvcd --help`", name, task);
    }
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

RestoreOptions restore_options(const Flags& flags) {
  flags.allow_only("a restore", {"restore", "data", "postgres", "config", "backup", "ledger",
                                 "replace", "with-dropped", "with-doubtful", "with-damaged"});
  RestoreOptions options{.folder = flags["restore"],
                         .ledgers = flags.all("ledger"),
                         .replace = flags.has("replace"),
                         .with_dropped = flags.has("with-dropped"),
                         .with_doubtful = flags.has("with-doubtful"),
                         .with_damaged = flags.has("with-damaged")};
  const std::string number = flags["backup"];
  const char* end = number.data() + number.size();
  if (flags.has("backup") &&
      (std::from_chars(number.data(), end, options.backup).ptr != end || options.backup == 0)) {
    refuse("--backup takes a number from `ctxvcd --list`, not {}", in_quotes(number));
  }
  return options;
}

void run(int argc, char** argv) {
  const Flags flags(argc, argv);
  const auto config = [&] {
    return with_defaults({.data = flags["data"],
                          .socket = flags["socket"],
                          .postgres = flags["postgres"],
                          .http = flags["http"]},
                         flags["config"]);
  };
  if (flags.has("help")) {
    fmt::print("{}", kUsage);
  } else if (flags.has("version")) {
    fmt::print("ctxvcd {}\n", CTXVC_VERSION);
  } else if (flags.has("list")) {
    flags.allow_only("a listing", {"list"});
    list_backups(flags["list"]);
  } else if (flags.has("check")) {
    flags.allow_only("a check", {"check"});
    check_backups(flags["check"]);
  } else if (flags.has("restore")) {
    if (!config().postgres.empty()) {
      refuse(
          "--restore fills a data folder, not PostgreSQL; restore with --data and no `postgres` "
          "setting, then move that store to an empty database with --migrate-to");
    }
    restore_backup(restore_options(flags), config().data);
  } else if (flags.has("migrate-to")) {
    flags.allow_only("a move", {"migrate-to", "data", "postgres", "config", "with-damaged"});
    const Config ends = config();
    run_migration({flags["migrate-to"], ends.data, ends.postgres, flags.has("with-damaged")});
  } else if (flags.has("repair")) {
    flags.allow_only("a repair", {"repair", "data", "postgres", "config"});
    if (!config().postgres.empty()) {
      refuse(
          "--repair mends RocksDB's files, and this store is in PostgreSQL; recover the database "
          "with its own tools, then run `ctxvc verify`");
    }
    run_repair(config().data);
  } else {
    flags.allow_only("serving", {"data", "postgres", "socket", "http", "config", "accept-clock"});
    Config serving = config();
    serving.only_accepts_clock = flags.has("accept-clock");
    run_daemon(serving);
  }
}

// The engine's messages name options as `with_damaged`. This spells them as flags: --with-damaged.
std::string with_flags(std::string_view message) {
  return respelled(message, [](std::string_view name) {
    constexpr std::array kOptions = {"accept_clock", "ledger", "list", "repair", "with_damaged"};
    return std::ranges::count(kOptions, name) > 0 ? as_flag(name) : "";
  });
}

}  // namespace
}  // namespace ctxvc

int main(int argc, char** argv) {
  try {
    ctxvc::run(argc, argv);
    return 0;
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "ctxvcd: %s\n", ctxvc::with_flags(exception.what()).c_str());
    const auto* error = dynamic_cast<const ctxvc::Error*>(&exception);
    return error != nullptr && error->code() == ctxvc::ErrorCode::kInvalid ? 2 : 1;
  }
}
