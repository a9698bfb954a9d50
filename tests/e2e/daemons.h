#pragma once

#include <fmt/core.h>

#include <array>

#include "tests/e2e/harness.h"
#include "tests/support/postgres.h"

namespace ctxvc::testing {

// Three daemons on one database. In a script, `on N WORDS` runs ctxvc against one of them, and
// `post N OPERATION JSON` calls it over HTTP and prints the status.
class Daemons : public Sandbox {
 protected:
  void SetUp() override { start_all(""); }

  void TearDown() override {
    for (const auto& daemon : daemons) {
      if (daemon && expects_no_warning) {
        EXPECT_THAT(daemon->err(), Not(HasSubstr("warning")));
      }
    }
  }

  void start_all(const std::string& settings) {
    variables["DATABASE"] = url;
    folder.write("daemon.yaml", "postgres: {url_env: DATABASE}\n" + settings);
    daemons = {};
    for (size_t i = 0; i < daemons.size(); ++i) {
      daemons.at(i) = std::make_unique<Process>(
          Words{program("ctxvcd"), "--config", "daemon.yaml", "--socket", socket(i)}, variables,
          folder.path());
    }
    for (size_t i = 0; i < daemons.size(); ++i) {
      ASSERT_TRUE(eventually([&] { return on(i).run({"ping"}).exit == 0; }))
          << daemons.at(i)->err();
    }
  }

  std::string socket(size_t i) const { return folder / fmt::format("socket{}", i); }

  Daemons& on(size_t i) {
    variables["CTXVC_ADDRESS"] = "unix:" + socket(i);
    return *this;
  }

  Result script(const std::string& text) const {
    return shell(R"(on() { CTXVC_ADDRESS=unix:$PWD/socket$1 ctxvc "${@:2}"; }
        post() { curl -s -o /dev/null -w '%{http_code}\n' --unix-socket socket$1 \
                      localhost/v1/$2 -d "$3" "${@:4}"; }
        )" + text);
  }

  Words contents(size_t i, const std::string& context) {
    return each(on(i).ok({"show", context}).json()["messages"], "content");
  }

  // Enough that the daemon's next write counts on its cache.
  void settle_on(size_t i, const std::string& context) {
    for (int read = 0; read < 10; ++read) on(i).ok({"show", context});
  }

  size_t count_in(size_t i, const Words& words, std::string_view part) {
    const std::string out = on(i).ok(words).out;
    size_t count = 0;
    for (size_t at = out.find(part); at != std::string::npos; at = out.find(part, at + 1)) ++count;
    return count;
  }

  std::string url = fresh_postgres_database();
  std::array<std::unique_ptr<Process>, 3> daemons;
  bool expects_no_warning = true;

 public:
  using Sandbox::ok;
  using Sandbox::run;
  using Sandbox::start;
};

}  // namespace ctxvc::testing
