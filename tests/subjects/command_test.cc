#include <csignal>

#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

class Officer : public Served {
 protected:
  void SetUp() override {
    Served::SetUp();
    ok({"set", "users/17", "email", "ada@example.com", "--pii", "--subject", "17"});
    ok({"import", "-", "--context", "../threads/9", "--subject", "17"},
       R"([{"role":"user","content":"Hello."}])");
    ok({"append", "notes", "user", "Ask ada@example.com."});
  }
};

TEST_F(Officer, ExportsReadableFilesWhateverTheirNames) {
  folder.write("scan.txt", "a scan");
  ok({"attach", "users/17", "scan.txt", "--name", "../../passport.txt"});
  const Result written = ok({"export", "--subject", "17", "--to", "out"});
  EXPECT_THAT(run({"label", "notes", "--subject", "18"}).out, HasSubstr("Labelled 1 context"));
  std::string all;
  for (const json::View name : written.json()["files"].elements())
    all += read_file(folder / ("out/" + name.text()));
  EXPECT_THAT(all, ::testing::AllOf(HasSubstr("Hello."), HasSubstr("ada@example.com"),
                                    HasSubstr("a scan"), Not(HasSubstr("Ask"))));
}

TEST_F(Officer, AnAuditorChecksTheCertificateWithOpenSslAlone) {
  folder.write("answer.json",
               ok({"forget", "--subject", "17", "--now", "--case", "Nº 7 \"a\""}).out);
  EXPECT_THAT(run({"certificate", "verify", "answer.json"}), exits(0));
  folder.write("key.pem", run({"certificate", "key"}).out);
  stop_daemon();
  const auto check = [&](const std::string& edit) {
    return shell("set -e; jq '.certificate | " + edit + R"(' answer.json > c.json
        jq -cSj 'del(.signature)' c.json > signed; jq -r .signature c.json | base64 -d > signature
        openssl pkeyutl -verify -pubin -inkey key.pem -rawin -in signed -sigfile signature)");
  };
  EXPECT_THAT(check("."), exits(0));
  EXPECT_THAT(check(".removed.contexts = 3"), exits(1));
  start_daemon();
  EXPECT_THAT(run({"certificate", "verify", "c.json"}), exits(2, "changed"));
}

TEST_F(Officer, AStoredRequestIsFinishedAfterAKill) {
  ok({"forget", "--subject", "17", "--now", "--no-wait"});
  daemon->signal(SIGKILL);
  EXPECT_THAT(daemon->wait().err, Not(HasSubstr("ada@")));
  start_daemon();
  EXPECT_TRUE(eventually([&] {
    return ok({"certificate", "list", "--pending"})["certificates"] == "[]";
  }));
  EXPECT_THAT(contents("notes"), ElementsAre("Ask [forgotten]."));
  EXPECT_THAT(each(ok({"ls"}).json()["contexts"], "name"), ElementsAre("notes"));
}

TEST_F(Officer, AnEmptyArgumentNeverWidensACommand) {
  for (const Words& words : std::vector<Words>{{"forget", "--subject", ""},
                                               {"export", "--subject", ""},
                                               {"ls", "--subject", ""},
                                               {"forget", "--subject", "17", "--prefix", ""},
                                               {"forget", "--subject", "17", "--text", ""},
                                               {"forget", "--everywhere"},
                                               {"forget", "--text", "ada@example.com"},
                                               {"drop", "--prefix", ""},
                                               {"label", "--subject", "17"},
                                               {"append", "c", "user", "x", "--subject", ""}})
    EXPECT_THAT(run(words), exits(2)) << words[0] << ' ' << words[1];
  EXPECT_THAT(run({"forget", "--subject", "18"}).err, HasSubstr("unknown"));
}

TEST_F(Officer, AuditsAndDropsByPrefix) {
  ok({"append", "users/18", "user", "Not ada@example.com."});
  ok({"forget", "--everywhere", "--text", "ada@example.com"});
  EXPECT_THAT(each(ok({"audit", "--prefix", "users"}).json()["erasures"], "context"),
              ElementsAre("users/17", "users/18"));
  EXPECT_EQ(ok({"drop", "--prefix", "users", "--dry-run"})["contexts"], "2");
  EXPECT_EQ(ok({"drop", "--prefix", "users"})["contexts"], "2");
  EXPECT_THAT(each(ok({"ls"}).json()["contexts"], "name"), ElementsAre("../threads/9", "notes"));
}

}  // namespace
}  // namespace ctxvc::testing
