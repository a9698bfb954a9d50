#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "tests/e2e/process.h"

namespace ctxvc::testing {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The built programs in a scratch folder, which is also their home. No daemon runs.
class Sandbox : public ::testing::Test {
 protected:
  Sandbox();

  static std::string program(std::string_view name);

  // These run ctxvc with `words`.
  std::unique_ptr<Process> start(const Words& words, std::string_view input = {}) const;
  Result run(const Words& words, std::string_view input = {}) const;
  // Adds --json, and throws unless the command succeeds.
  Result ok(const Words& words, std::string_view input = {}) const;

  // Runs a bash script that has the programs on its PATH.
  Result shell(const std::string& script) const;

  ScratchFolder folder;
  Variables variables;
};

// The same with a daemon, which every command finds through $CTXVC_ADDRESS. Its store is in
// PostgreSQL if $CTXVC_TEST_POSTGRES is set.
class Served : public Sandbox {
 protected:
  void SetUp() override { start_daemon(); }

  void start_daemon();
  // Expects SIGTERM to end it cleanly.
  void stop_daemon();
  void restart_daemon();

  // The `content` of each message at a revision.
  Words contents(const std::string& context, const std::string& rev = "main") const;
  // A live fact's value, or empty.
  std::string value(const std::string& context, const std::string& key,
                    const std::string& rev = "main") const;

  Words daemon_flags;    // Added at the next start.
  Words daemon_wrapper;  // A command that then execs the daemon, such as `prlimit`.
  std::unique_ptr<Process> daemon;

 private:
  std::string database_;
};

// The string under `key` in each element of a list.
Words each(json::View list, std::string_view key);
Words keys_of(json::View object);

// A Result with this exit code, whose standard error holds `part`.
::testing::Matcher<const Result&> exits(int code, const std::string& part = {});

}  // namespace ctxvc::testing
