// Turns each page of the manual into a bash script, and runs it as a reader who has just been
// through the README would. shell.sh has the functions that the scripts call.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/json.h"
#include "tests/docs/manual.h"
#include "tests/e2e/harness.h"
#include "tests/support/modules.h"
#include "tests/support/postgres.h"
#include "tests/support/stand_in.h"

namespace ctxvc::testing {
namespace {

Words not_run() {
  return matches_of(R"((?m)^([^#\n].*?) +\| \S)", read_file(in_source("tests/docs/not_run.txt")));
}

bool is_listed(const std::string& line) {
  return std::ranges::any_of(not_run(), [&](const auto& start) { return line.starts_with(start); });
}

std::string text_of(const Words& lines) {
  return lines.empty() ? "" : fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string with_input(std::string_view command, const std::string& text) {
  return fmt::format("{} <<'END_OF_BLOCK'\n{}END_OF_BLOCK\n", command, text);
}

// `$ COMMAND`, which may go on after a backslash, and then some lines of what it prints.
std::string console_script(const std::string& text) {
  std::string script;
  for (const std::string& step : matches_of(R"((?m)^\$ (.*\n(?:(?:[^$\n].*)?\n)*))", text)) {
    const std::string command = matches_of(R"(^((?:.*\\\n)*.*\n))", step).at(0);
    const std::string shown = step.substr(command.size());
    script += shown.empty() ? command
                            : fmt::format("{{ {}}} &>printed || grep -q '^ctxvc: ' printed\n{}",
                                          command, with_input("was_printed", shown));
  }
  EXPECT_TRUE(text.starts_with("$ ")) << "a console block starts with a command:\n" << text;
  return script;
}

class Page : public Sandbox, public ::testing::WithParamInterface<std::string> {
 protected:
  std::string script_of(const std::string& path) {
    std::string script;
    for (const Block& block : ManualPage(path).blocks) {
      const std::string place = fmt::format("{}:{}", path, block.line);
      SCOPED_TRACE(place);
      const std::string steps = script_of(block);
      if (!steps.empty()) script += fmt::format("next_block {}\n{}", place, steps);
    }
    return script;
  }

 private:
  std::string script_of(Block block) {
    const std::string& language = block.language;
    if (language == "sh") std::erase_if(block.lines, is_listed);
    if (block.lines.empty() || is_listed(block.lines[0])) return "";
    const std::string text = text_of(block.lines);
    if (language == "sh") return confined(text);
    if (language == "console") return console_script(confined(text));
    if (language == "yaml") return with_input("use_yaml", confined(text));
    if (language == "json") {
      json::require_valid(text, "the block");
      const bool is_commit = json::View(text)["append"] || json::View(text)["set"];
      return is_commit ? "ctxvc set example offer none\n" + with_input("ctxvc commit example", text)
                       : "";
    }
    if (language == "cpp" && GetParam() == "docs/daemon.md") return "run_client_example\n";
    // Each client's own tests run the blocks in its language.
    EXPECT_THAT(language, ::testing::AnyOf("python", "ts")) << "not run, and not in not_run.txt";
    return "";
  }

  // With this test's own folders and servers in place of those that the page names.
  std::string confined(const std::string& text) {
    const std::pair<std::string, std::string> servers[] = {
        {R"(https://ctx\.example\.com:7450)", "$PRODUCTION"},
        {R"(https://(orders|alerts)\.example\.com|https://api\.openai\.com|http://127\.0\.0\.1:8000)",
         service_.url()},
        {R"(\b(0\.0\.0\.0|127\.0\.0\.1):745\d)", "127.0.0.1:0"}};
    std::string own = replaced(text, R"((?m)([ :]|^)/(etc|mnt|opt|run|srv|tmp|usr|var)/)",
                               "\\1" + folder.path() + "/\\2/");
    std::string rest = replaced(text, R"( # .*|curl --unix-socket)", "");
    for (const auto& [named, stand_in] : servers) {
      own = replaced(own, named, stand_in);
      rest = replaced(rest, named, "");
    }
    if (!matches_of(R"((://|\d+(?:\.\d+){3}|[a-z\]]:\d{4}|curl ))", rest).empty()) {
      throw std::runtime_error("this names a server that has no stand-in:\n" + text);
    }
    return own;
  }

  StandIn service_{[](const auto&) { return StandIn::Reply{R"({"status": "shipped"})"}; }};
};

TEST_P(Page, WorksAsItIsWritten) {
  const std::multimap<std::string, std::string> modules_by_page = {
      {"docs/anchors.md", "anchors"},   {"docs/health.md", "health"},
      {"docs/rollouts.md", "rollouts"}, {"docs/sources.md", "sources"},
      {"docs/upkeep.md", "learning"},   {"docs/upkeep.md", "summaries"}};
  for (const auto& [page, name] : modules_by_page) {
    if (page == GetParam() && !has_module(name)) GTEST_SKIP() << "it describes the module " << name;
  }
  const std::string examples = script_of(GetParam());
  if (examples.empty()) return;
  if (examples.find("postgres") != std::string::npos) variables["URL"] = fresh_postgres_database();
  variables["XDG_DATA_HOME"] = folder / ".local/share";
  const std::string script =
      fmt::format("source '{}'\n{}set_up {}\n{}", in_source("tests/docs/shell.sh"),
                  GetParam() == "README.md" ? "" : script_of("README.md"),
                  std::filesystem::path(GetParam()).stem().string(), examples);
  const Result result = shell(script);
  EXPECT_EQ(result.exit, 0) << result.err;
}

INSTANTIATE_TEST_SUITE_P(Manual, Page, ::testing::ValuesIn(manual_paths()), [](const auto& page) {
  return replaced(page.param, R"(^docs/|\.md$|\W)", "");
});

TEST(NotRun, ListsOnlyWhatTheManualHas) {
  Words lines;
  for (const std::string& path : manual_paths()) {
    for (const Block& block : ManualPage(path).blocks) {
      lines.insert(lines.end(), block.lines.begin(), block.lines.end());
    }
  }
  for (const std::string& start : not_run()) {
    EXPECT_TRUE(std::ranges::any_of(lines, [&](const auto& line) {
      return line.starts_with(start);
    })) << start;
  }
}

}  // namespace
}  // namespace ctxvc::testing
