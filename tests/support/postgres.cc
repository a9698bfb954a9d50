#include "tests/support/postgres.h"

#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <grp.h>
#include <libpq-fe.h>
#include <poll.h>
#include <pwd.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <memory>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"

namespace ctxvc::testing {
namespace {

using Strings = std::vector<std::string>;

std::string program(const std::string& name) { return "/usr/lib/postgresql/15/bin/" + name; }

// PostgreSQL refuses to run as root.
const passwd* server_account() { return geteuid() == 0 ? getpwnam("nobody") : nullptr; }

pid_t spawn(Strings command, const std::string& log, int input = STDIN_FILENO) {
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  const passwd* account = server_account();
  const pid_t child = fork();
  if (child < 0) fail(ErrorCode::kFailed, "can't start {}", command[0]);
  if (child > 0) return child;

  const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  const bool is_unprivileged =
      account == nullptr ||
      (setgroups(0, nullptr) == 0 && setgid(account->pw_gid) == 0 && setuid(account->pw_uid) == 0);
  char* no_environment[] = {nullptr};
  if (is_unprivileged && chdir("/") == 0) execve(arguments[0], arguments.data(), no_environment);
  _exit(127);
}

void run(const Strings& command, const std::string& log) {
  int status = 0;
  waitpid(spawn(command, log), &status, 0);
  if (status == 0) return;
  fail(ErrorCode::kFailed, "{} failed; `./dev test` installs it. {}", command[0], read_file(log));
}

// They need not be this program's own children.
void kill_and_wait(const std::vector<pid_t>& processes) {
  std::vector<pollfd> ends;
  for (const pid_t process : processes) {
    const int handle = static_cast<int>(syscall(SYS_pidfd_open, process, 0));
    if (handle >= 0) ends.push_back({handle, POLLIN});
  }
  for (const pid_t process : processes) kill(process, SIGKILL);
  for (pollfd& end : ends) {
    poll(&end, 1, -1);
    close(end.fd);
  }
}

template <typename Condition>
bool eventually(Condition holds) {
  for (int attempt = 0; attempt < 3000; ++attempt) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

}  // namespace

Postgres::Server::Server(std::string folder)
    : folder_(std::move(folder)), reservation_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const int yes = 1;
  setsockopt(reservation_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(reservation_, generic, size) != 0 || getsockname(reservation_, generic, &size) != 0) {
    fail(ErrorCode::kFailed, "no port is free for PostgreSQL");
  }
  port_ = ntohs(address.sin_port);
}

Postgres::Server::~Server() {
  release_keeper();
  close(reservation_);
}

// A shell stops the server when its input ends, which it does when this program does. A line of
// input tells it that the server is dead already.
void Postgres::Server::start() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail(ErrorCode::kFailed, "can't make a pipe");
  const std::string log = folder_ + ".log";
  controller_ =
      spawn({"/bin/sh", "-c", R"(trap '' INT TERM; "$@" & read -r _ || kill -QUIT $!; wait)", "sh",
             program("postgres"), "-D", folder_, "-p", std::to_string(port_)},
            log, ends[0]);
  close(ends[0]);
  lifeline_ = ends[1];
  if (!eventually([&] { return PQping(url().c_str()) == PQPING_OK; })) {
    fail(ErrorCode::kFailed, "PostgreSQL did not start: {}", read_file(log));
  }
}

void Postgres::Server::kill() {
  if (controller_ == 0) return;
  const Strings lines = absl::StrSplit(read_file(folder_ + "/postmaster.pid"), '\n');
  const pid_t postmaster = std::stoi(lines.at(0));
  ::kill(postmaster, SIGSTOP);  // So that it neither tidies up after its children nor starts more.
  std::istringstream children(read_file(fmt::format("/proc/{0}/task/{0}/children", postmaster)));
  std::vector<pid_t> processes(std::istream_iterator<pid_t>(children), {});
  processes.push_back(postmaster);
  kill_and_wait(processes);

  uint64_t key = 0;
  int segment = -1;  // Of shared memory, which would outlast the test.
  std::istringstream(lines.at(6)) >> key >> segment;
  shmctl(segment, IPC_RMID, nullptr);
  std::ignore = write(lifeline_, "\n", 1);
  release_keeper();
}

void Postgres::Server::release_keeper() {
  if (controller_ == 0) return;
  close(lifeline_);
  waitpid(std::exchange(controller_, 0), nullptr, 0);
}

Postgres::Postgres(Standby standby) : has_standby_(standby == kWithSynchronousStandby) {
  const passwd* account = server_account();
  if (account != nullptr && chown(scratch_.path().c_str(), account->pw_uid, account->pw_gid) != 0) {
    fail(ErrorCode::kFailed, "can't hand {} to PostgreSQL", scratch_.path());
  }
  const std::string log = scratch_ / "setup.log";
  run({program("initdb"), "-D", primary_.folder(), "-U", "postgres", "-A", "trust", "-E", "UTF8",
       "--no-locale", "--no-sync", "--data-checksums"},
      log);
  std::ofstream(primary_.folder() + "/postgresql.conf", std::ios::app)
      << "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
         "dynamic_shared_memory_type = mmap\nwal_retrieve_retry_interval = 100ms\n"
         "wal_keep_size = 64MB\n";
  std::ofstream(primary_.folder() + "/pg_hba.conf")
      << "host all,replication postgres 127.0.0.1/32 trust\n"
         "host all all 127.0.0.1/32 scram-sha-256\n";
  primary_.start();
  if (!has_standby_) return;

  run({program("pg_basebackup"), "-d", primary_.url(), "-D", standby_.folder(), "--no-sync",
       "--write-recovery-conf", "--checkpoint=fast"},
      log);
  standby_.start();
  // Only now, so that the standby won't wait for one of its own once it is promoted.
  query(primary_.url(), "ALTER SYSTEM SET synchronous_standby_names = '*'");
  query(primary_.url(), "SELECT pg_reload_conf()");
  await(primary_.url(), "SELECT sync_state = 'sync' FROM pg_stat_replication");
}

std::string Postgres::new_database() {
  const std::string name = "test" + std::to_string(++databases_);
  query(url("postgres"), "CREATE DATABASE " + name);
  return url(name);
}

std::string Postgres::url(const std::string& database, const std::string& login) const {
  return fmt::format("postgresql://{}@{}{}/{}", login, primary_.address(),
                     has_standby_ ? "," + standby_.address() : "", database);
}

std::string Postgres::query(const std::string& url, const std::string& sql) {
  const std::unique_ptr<PGconn, void (*)(PGconn*)> link(PQconnectdb(url.c_str()), PQfinish);
  const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(link.get(), sql.c_str()),
                                                              PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
    fail(ErrorCode::kFailed, "{}: {}", sql, PQerrorMessage(link.get()));
  }
  return PQntuples(result.get()) != 0 ? PQgetvalue(result.get(), 0, 0) : "";
}

void Postgres::await(const std::string& url, const std::string& sql) {
  if (eventually([&] { return query(url, sql) == "t"; })) return;
  fail(ErrorCode::kFailed, "this never came true: {}", sql);
}

std::string Postgres::dump(const std::string& url) {
  const ScratchFolder scratch;
  run({program("pg_dump"), "--inserts", "--no-owner", url}, scratch / "dump");
  std::string sql;
  for (const auto line : absl::StrSplit(read_file(scratch / "dump"), '\n')) {
    // Lines that start with a backslash are commands for psql.
    if (!line.empty() && line[0] != '\\') sql.append(line.data(), line.size()).push_back('\n');
  }
  return sql;
}

void Postgres::promote_standby() {
  if (query(standby_.url(), "SELECT pg_promote()") == "t") return;
  fail(ErrorCode::kFailed, "the standby was not promoted");
}

std::string fresh_postgres_database() {
  static Postgres shared;
  return shared.new_database();
}

}  // namespace ctxvc::testing
