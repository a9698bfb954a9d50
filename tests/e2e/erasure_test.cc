// What is on the disk, with default settings and the daemon still running.

#include <csignal>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "engine/prompt/search/postings.h"
#include "engine/text/words/analyser.h"
#include "tests/e2e/harness.h"
#include "tests/e2e/store_files.h"
#include "tests/support/stand_in.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMarker = "marker-qzjxkvwy-73310951";
constexpr const char* kSummary = "summary-wvkxjzq";

class Disk : public Served {
 protected:
  // The extensions of the files that hold the text.
  std::set<std::string> holders(const std::string& text) const {
    std::set<std::string> kinds;
    if ((daemon->out() + daemon->err()).find(text) != std::string::npos) kinds.insert("daemon log");
    for (const auto& file : fs::recursive_directory_iterator(folder / "data")) {
      if (!file.is_regular_file()) continue;
      const std::string content = decoded(file.path().filename().string(), read_file(file.path()));
      if (content.find(text) != std::string::npos) kinds.insert(file.path().extension());
    }
    return kinds;
  }

  void plant() const {
    const std::string marker = kMarker;
    ok({"append", "neighbour", "user", "kept-by-the-neighbour"});
    ok({"set", "c", "secret", marker, "-m", "Store " + marker, "--request-id", "r"});
    // Compression replaces this copy with references to its halves, so grep would miss it.
    ok({"append", "c", "user", marker.substr(0, 12) + " " + marker.substr(12) + " " + marker});
    ok({"branch", "c", "side"});
    ok({"tag", "c", "v1"});
    ok({"set", "c", "summary", kSummary, "--derived-from", "secret"});
    ok({"set", "c", "secret", "overwritten"});
    ok({"note", "c", "v1", R"({"saw":")" + marker + R"("})"});
  }

  void wait_until_erased() const {
    ASSERT_TRUE(eventually([&] {
      return each(ok({"audit", "c"}).json()["erasures"], "status") == Words{"erased"};
    }));
  }

  void expect_no_trace() const {
    EXPECT_THAT(holders(kMarker), IsEmpty());
    EXPECT_THAT(holders(kSummary), IsEmpty());
    EXPECT_THAT(holders("kept-by-the-neighbour"), Not(IsEmpty()));
    EXPECT_EQ(ok({"verify"})["ok"], "true");
  }
};

enum class Place { kLog, kFlushedTable, kCompactedTable };

class Erasing : public Disk, public ::testing::WithParamInterface<Place> {
 protected:
  void SetUp() override {
    start_daemon();
    plant();
    if (GetParam() == Place::kFlushedTable) restart_daemon();
    if (GetParam() == Place::kCompactedTable) ok({"gc"});
    for (const char* text : {kMarker, kSummary}) {
      ASSERT_THAT(holders(text), ElementsAre(GetParam() == Place::kLog ? ".log" : ".sst"));
    }
  }
};

TEST_P(Erasing, ForgetNowLeavesNothingAndChangesNoId) {
  const auto ids = [&] { return each(ok({"log", "c", "--all"}).json()["commits"], "commit"); };
  const Words before = ids();
  const Result receipt = ok({"forget", "c", "secret", "--now"});
  expect_no_trace();
  EXPECT_EQ(ids(), before);
  std::string reads = receipt.out + ok({"log", "c", "--all"}).out + ok({"audit", "c"}).out;
  for (const std::string& id : before) {
    for (const char* command : {"show", "export", "diff", "note"})
      reads += ok({command, "c", id}).out;
  }
  EXPECT_THAT(reads, HasSubstr("[forgotten]"));
  EXPECT_THAT(reads, Not(HasSubstr(kMarker)));
  EXPECT_THAT(reads, Not(HasSubstr(kSummary)));
}

TEST_P(Erasing, SoDoesTheSchedulerAfterTheGracePeriod) {
  ok({"forget", "c", "--text", kMarker, "--after", "100ms"});
  wait_until_erased();
  expect_no_trace();
}

TEST_P(Erasing, SoDoesDrop) {
  ok({"drop", "c"});
  expect_no_trace();
}

TEST_P(Erasing, SoDoesAContextsTtl) {
  ok({"expire", "c", "100ms"});
  EXPECT_TRUE(eventually([&] {
    try {
      return holders(kMarker).empty() && holders(kSummary).empty();
    } catch (const std::exception&) {
      return false;  // A file was being written or removed.
    }
  }));
  stop_daemon();  // A file that came during the search would have escaped it.
  start_daemon();
  expect_no_trace();
}

INSTANTIATE_TEST_SUITE_P(FromEachPlace, Erasing,
                         ::testing::Values(Place::kLog, Place::kFlushedTable,
                                           Place::kCompactedTable));

TEST_F(Disk, AnErasureSurvivesAKill) {
  plant();
  ok({"forget", "c", "secret", "--after", "50ms"});
  daemon->signal(SIGKILL);
  daemon->wait();
  start_daemon();
  wait_until_erased();
  expect_no_trace();
}

TEST_F(Disk, TheTermsAndVectorsOfATextGoWithIt) {
  // This model's vector spells its text backwards, so it can be found in a file.
  StandIn model([](const StandIn::Request& request) {
    return embeddings_for(request, [](const std::string& text) {
      std::vector<int> vector(text.rbegin(), text.rend());
      vector.resize(200, INT8_MAX);
      return vector;
    });
  });
  daemon_flags = {"--config", folder.write("daemon.yaml",
                                           "embeddings: {name: tiny, url: '" + model.url() + "'}")};
  restart_daemon();
  const std::string word = "qzjxkvwy";
  const std::string vector(word.rbegin(), word.rend());
  const std::string text = "Ask " + word + " today";
  std::vector<std::vector<search::Term>> passages(1);
  search::Analyser().add_passage(text, passages[0]);
  Encoder terms;
  search::Postings(passages).encode(terms);
  const std::string stored_terms = terms.take();
  for (const Words& erasure : {Words{"forget", "c", "--text", word, "--now"}, Words{"drop", "d"}}) {
    ok({"append", erasure[1], "user", text});
    ASSERT_TRUE(eventually([&] { return ok({"status"})["contexts_to_embed"].empty(); }));
    ok({"gc"});
    ASSERT_THAT(holders(vector), ElementsAre(".sst"));
    ASSERT_THAT(holders(stored_terms), ElementsAre(".sst"));
    ok(erasure);
    EXPECT_THAT(holders(vector), IsEmpty());
    EXPECT_THAT(holders(stored_terms), IsEmpty());
  }
}

TEST_F(Disk, TheSearchSeesThroughCompressionAndLogBlocks) {
  std::string text;
  for (int i = 0; text.size() < 40'000; ++i) text += fmt::format("word {} ", i);
  ok({"set", "c", "long", text});
  EXPECT_THAT(holders(text), ElementsAre(".log"));
  restart_daemon();
  EXPECT_THAT(holders(text), ElementsAre(".sst"));
  ok({"unset", "c", "long"});
  ok({"gc"});
  EXPECT_THAT(holders(text), ElementsAre(".sst"));
}

TEST_F(Served, ErasingInAContextSaysThatThoseUnderItAreLeft) {
  for (const std::string name : {"t1", "t1/a", "t1/a/b", "t10"})
    ok({"append", name, "user", kMarker});
  EXPECT_THAT(ok({"forget", "t1", "--text", kMarker}).err,
              HasSubstr("2 contexts under 't1'; use --prefix"));
  EXPECT_THAT(contents("t1/a"), ElementsAre(kMarker));
  EXPECT_THAT(ok({"forget", "t10", "--text", kMarker}).err, IsEmpty());
  EXPECT_THAT(ok({"forget", "--prefix", "t1", "--text", kMarker}).err, IsEmpty());
  EXPECT_THAT(ok({"drop", "t1/a"}).err, HasSubstr("1 context under 't1/a'"));
}

}  // namespace
}  // namespace ctxvc::testing
