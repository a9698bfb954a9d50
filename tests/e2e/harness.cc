#include "tests/e2e/harness.h"

#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "tests/support/postgres.h"

namespace ctxvc::testing {
namespace {

Words joined(Words first, const Words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

}  // namespace

Sandbox::Sandbox()
    : variables{{"HOME", folder.path()},
                {"XDG_CONFIG_HOME", folder / "config"},
                {"XDG_DATA_HOME", folder / "share"},
                {"XDG_RUNTIME_DIR", folder / "run"},
                {"XDG_STATE_HOME", folder / "state"},
                {"PATH", CTXVC_PROGRAMS ":/usr/bin:/bin"},
                {"USER", "tester"}} {}

std::string Sandbox::program(std::string_view name) {
  return fmt::format("{}/{}", CTXVC_PROGRAMS, name);
}

std::unique_ptr<Process> Sandbox::start(const Words& words, std::string_view input) const {
  return std::make_unique<Process>(joined({program("ctxvc")}, words), variables, folder.path(),
                                   input);
}

Result Sandbox::run(const Words& words, std::string_view input) const {
  return start(words, input)->wait();
}

Result Sandbox::ok(const Words& words, std::string_view input) const {
  Result result = run(joined({"--json"}, words), input);
  if (result.exit != 0) {
    fail(ErrorCode::kFailed, "{} exited with {}: {}", ::testing::PrintToString(words), result.exit,
         result.err);
  }
  return result;
}

Result Sandbox::shell(const std::string& script) const {
  return Process({"bash", "-o", "pipefail", "-c", script}, variables, folder.path()).wait();
}

void Served::start_daemon() {
  const std::string socket = folder / "socket";
  variables["CTXVC_ADDRESS"] = "unix:" + socket;
  Words command = {program("ctxvcd"), "--data", folder / "data", "--socket", socket};
  if (std::getenv("CTXVC_TEST_POSTGRES") != nullptr) {
    if (database_.empty()) database_ = fresh_postgres_database();
    command = joined(command, {"--postgres", database_});
  }
  daemon = std::make_unique<Process>(joined(joined(daemon_wrapper, command), daemon_flags),
                                     variables, folder.path());
  ASSERT_TRUE(eventually([&] { return run({"ping"}).exit == 0; })) << daemon->err();
}

void Served::stop_daemon() {
  daemon->signal(SIGTERM);
  EXPECT_THAT(daemon->wait(), exits(0));
}

void Served::restart_daemon() {
  stop_daemon();
  start_daemon();
}

Words Served::contents(const std::string& context, const std::string& rev) const {
  return each(ok({"show", context, rev}).json()["messages"], "content");
}

std::string Served::value(const std::string& context, const std::string& key,
                          const std::string& rev) const {
  return run({"get", context, key, rev, "--json"})["value"];
}

Words each(json::View list, std::string_view key) {
  Words texts;
  for (const json::View element : list.elements()) texts.push_back(element[key].text());
  return texts;
}

Words keys_of(json::View object) {
  Words keys;
  for (const json::Member& member : object.members()) keys.push_back(member.key);
  return keys;
}

::testing::Matcher<const Result&> exits(int code, const std::string& part) {
  return AllOf(::testing::Field("exit", &Result::exit, code),
               Field("err", &Result::err, HasSubstr(part)));
}

}  // namespace ctxvc::testing
