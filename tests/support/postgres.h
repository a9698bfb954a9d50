#pragma once

#include <sys/types.h>

#include <string>

#include "tests/support/files.h"

namespace ctxvc::testing {

// Debian's PostgreSQL 15 on loopback, in a scratch folder. It ends with this object, or with the
// program however that ends. It takes a second or two to start, so tests that do it no harm share
// one and take a database each.
class Postgres {
 public:
  enum Standby { kAlone, kWithSynchronousStandby };
  explicit Postgres(Standby standby = kAlone);

  // Makes an empty database, and returns its URL. That names the standby too, if there is one.
  std::string new_database();
  // A URL for a database and role of the test's own making. `login` is USER or USER:PASSWORD.
  // Only the role "postgres" needs no password.
  std::string url(const std::string& database, const std::string& login = "postgres") const;

  // Runs SQL, and returns the first field of its answer, if any.
  static std::string query(const std::string& url, const std::string& sql);
  // What pg_dump makes of a database, as SQL that `query` can run in an empty one.
  static std::string dump(const std::string& url);
  // Waits until the query's answer is "t".
  static void await(const std::string& url, const std::string& sql);

  std::string primary_folder() const { return primary_.folder(); }
  // Ends all its processes with SIGKILL.
  void kill_primary() { primary_.kill(); }
  void restart_primary() { primary_.start(); }
  void kill_standby() { standby_.kill(); }
  void restart_standby() { standby_.start(); }
  // Returns once it takes writes.
  void promote_standby();

 private:
  class Server {
   public:
    explicit Server(std::string folder);
    ~Server();
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;

    void start();
    void kill();
    const std::string& folder() const { return folder_; }
    std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
    std::string url() const { return "postgresql://postgres@" + address() + "/postgres"; }

   private:
    void release_keeper();

    std::string folder_;
    int reservation_;  // Keeps the port ours while the server is down.
    int port_ = 0;
    pid_t controller_ = 0;
    int lifeline_ = -1;
  };

  ScratchFolder scratch_;
  Server primary_{scratch_ / "primary"}, standby_{scratch_ / "standby"};
  bool has_standby_;
  int databases_ = 0;
};

// The URL of an empty database, on a server that the whole test program shares.
std::string fresh_postgres_database();

}  // namespace ctxvc::testing
