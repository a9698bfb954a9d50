#include <filesystem>

#include "tests/http/peer.h"

namespace ctxvc::testing {
namespace {

// The fixture's daemon is production. A second one is the laptop's.
class Moving : public Http {
 protected:
  void SetUp() override {
    Http::SetUp();
    production = variables.at("CTXVC_ADDRESS");
    laptop = std::make_unique<Process>(
        Words{program("ctxvcd"), "--data", folder / "laptop", "--socket", folder / "laptop.sock"},
        variables, folder.path());
    ASSERT_TRUE(eventually([&] { return here({"ping"}).exit == 0; })) << laptop->err();
    ok({"set", "t1/kb", "rate", "1"});
    for (int turn = 1; turn <= 6; ++turn) {
      ok({"append", "t1/c", "user", "I am ada@example.com"});
      commits[turn] = ok({"set", "t1/c", "currency", turn < 4 ? "EUR" : "USD"})["commit"];
    }
    ok({"inherit", "t1/c", "t1/kb"});
  }

  Result here(Words words) const {
    words.insert(words.begin(), {"--address", "unix:" + folder / "laptop.sock"});
    return run(words);
  }

  std::string production;
  std::unique_ptr<Process> laptop;
  std::map<int, std::string> commits;
};

TEST_F(Moving, AnEngineerPullsBisectsMendsAndPushes) {
  EXPECT_THAT(here({"pull", "t1/c", production}), exits(0, "inherits from 't1/kb'"));
  const Result both = here({"pull", "t1/c", production, "--inherited", "--json"});
  EXPECT_EQ(both["commits"], "0");
  EXPECT_THAT(each(both.json()["inherited"], "context"), ElementsAre("t1/kb"));
  EXPECT_THAT(here({"render", "t1/c"}).out, HasSubstr("rate"));
  const Result found = here({"--json", "bisect", "t1/c", "--", "bash", "-c",
                             R"(! ctxvc get "$CTXVC_CONTEXT" currency "$CTXVC_REV" | grep USD)"});
  EXPECT_THAT(found.out, HasSubstr(commits[4]));

  EXPECT_THAT(here({"set", "t1/c", "currency", "EUR"}), exits(0));
  ok({"append", "t1/c", "user", "still there?"});
  ok({"forget", "t1/c", "--text", "ada@example.com", "--now"});
  EXPECT_THAT(here({"push", "t1/c", production}), exits(3, "--force"));
  EXPECT_THAT(here({"export", "t1/c"}).out, Not(HasSubstr("ada@")));
  const Result forced = here({"pull", "t1/c", production, "--force", "--json"});
  EXPECT_THAT(here({"merge", "t1/c", each(forced.json()["refs"], "kept_as").at(0)}), exits(0));
  EXPECT_THAT(here({"push", "t1/c", production}), exits(0));
  EXPECT_EQ(value("t1/c", "currency"), "EUR");
  EXPECT_EQ(contents("t1/c").back(), "still there?");
  EXPECT_THAT(run({"verify"}), exits(0));
  EXPECT_THAT(here({"verify"}), exits(0));
}

TEST_F(Moving, AConflictHoldsBackTheAncestorsCommitsButNotTheirErasures) {
  ok({"set", "t1/user", "name", "Ada Lovelace"});
  ok({"inherit", "t1/kb", "t1/user"});
  ASSERT_THAT(here({"pull", "t1/c", production, "--inherited"}), exits(0));
  ASSERT_THAT(here({"get", "t1/user", "name"}), exits(0));
  ASSERT_THAT(here({"set", "t1/c", "k", "mine"}), exits(0));
  ok({"set", "t1/c", "k", "theirs"});
  ok({"set", "t1/kb", "later", "1"});
  ok({"forget", "t1/user", "name", "--now"});

  EXPECT_THAT(here({"pull", "t1/c", production, "--inherited"}),
              exits(3, "applied 1 erasure of the sender's to 't1/user'"));
  EXPECT_THAT(here({"get", "t1/user", "name"}), exits(4, "forgotten"));
  EXPECT_THAT(here({"get", "t1/kb", "later"}), exits(4));

  ASSERT_THAT(here({"forget", "t1/kb", "rate", "--now"}), exits(0));
  EXPECT_THAT(here({"push", "t1/c", production, "--inherited"}), exits(3));
  EXPECT_THAT(run({"get", "t1/kb", "rate"}), exits(4, "forgotten"));
}

TEST_F(Moving, OverHttpItTakesATokenAndKeepsToItsScope) {
  const std::string address = "http://127.0.0.1:" + std::to_string(port);
  folder.write("large.json", R"({"append":[{"content":")" + std::string(9 << 20, 'x') + "\"}]}");
  ok({"commit", "t1/c", "large.json"});
  EXPECT_THAT(here({"pull", "t1/c", address}).err, HasSubstr("$CTXVC_TOKEN"));
  variables["CTXVC_TOKEN"] = token_for(R"({"prefix":"t1","read_only":true})");
  EXPECT_THAT(here({"pull", "t1/c", address}), exits(0));
  EXPECT_THAT(here({"pull", "t1/none", address}), exits(4));
  EXPECT_THAT(here({"push", "t1/c", address}).err, HasSubstr("may only read"));

  const std::string token = variables["CTXVC_TOKEN"] = token_for(R"({"prefix":"t1"})");
  EXPECT_THAT(here({"push", "t1/c", address, "--as", "t1/copy"}), exits(0));
  EXPECT_EQ(ok({"show", "t1/copy"})["commit"], ok({"show", "t1/c"})["commit"]);
  ok({"set", "t1/copy", "k", "1"});
  here({"set", "t1/c", "k", "2"});
  EXPECT_THAT(here({"push", "t1/c", address, "--as", "t1/copy"}), exits(3, "diverged"));

  // Neither the name in a bundle nor its links may lead out of the prefix.
  ok({"set", "t2", "k", "1"});
  ok({"inherit", "t1/kb", "t2"});
  EXPECT_THAT(here({"pull", "t1/kb", address, "--inherited"}),
              exits(1, "stopped at the inherited 't2'"));
  const auto data_of = [&](const std::string& context) {
    return std::string(post("bundle", R"({"context":")" + context + "\"}").json()["data"].raw());
  };
  for (const char* context : {"t2", "t1/kb"}) {
    EXPECT_THAT(post_as(token, "unbundle", R"({"within":"","data":)" + data_of(context) + "}"),
                answers(403, "not under"));
  }
  EXPECT_THAT(post_as(token, "unbundle", R"({"data":)" + data_of("t1/c") + "}"), answers(200));
}

TEST_F(Moving, AFileIsPrivateWholeAndNeverReplacedUnasked) {
  namespace fs = std::filesystem;
  ok({"bundle", "t1/c", "c.bundle"});
  EXPECT_EQ(fs::status(folder / "c.bundle").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(run({"bundle", "t1/kb", "c.bundle"}), exits(2, "--force"));
  EXPECT_THAT(run({"bundle", "none", "c.bundle", "--force"}), exits(4));
  const std::string whole = read_file(folder / "c.bundle");
  EXPECT_THAT(here({"unbundle", folder.write("cut", whole.substr(0, 500))}), exits(2, "cut short"));
  EXPECT_THAT(here({"unbundle", folder.write("text", "hello")}), exits(2, "not a bundle"));
  EXPECT_EQ(here({"ls"}).out, "");
  EXPECT_THAT(here({"unbundle", "c.bundle"}).out, HasSubstr("took 13 commits"));
  EXPECT_THAT(shell("ctxvc bundle t1/c - | ctxvc unbundle - --context twin"), exits(0));
  ok({"drop", "t1/c"});
  EXPECT_EQ(value("twin", "currency"), "USD");
}

}  // namespace
}  // namespace ctxvc::testing
