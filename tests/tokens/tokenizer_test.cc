#include "engine/text/tokenizer/tokenizer.h"

#include <future>

#include "base/limits.h"
#include "base/paths.h"
#include "base/text.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/tokens/texts.h"

namespace ctxvc::testing {
namespace {

class TokenizerTest : public ::testing::Test {
 protected:
  void expect_cut(std::string_view text, std::string_view part, size_t tokens_max) const {
    SCOPED_TRACE(fmt::format("{} tokens of {}", tokens_max, in_quotes(text)));
    EXPECT_TRUE(is_utf8(part));
    EXPECT_LE(tokenizer_.count(part), tokens_max);
    if (tokenizer_.count(text) <= tokens_max) {
      EXPECT_EQ(part, text);
    } else {
      EXPECT_GE(tokenizer_.count(part) + 4, tokens_max);
    }
  }

  void expect_cuts(std::string_view text, size_t tokens_max) const {
    expect_cut(text, text.substr(0, tokenizer_.head_within(text, tokens_max)), tokens_max);
    expect_cut(text, text.substr(text.size() - tokenizer_.tail_within(text, tokens_max)),
               tokens_max);
  }

  tokenizer::Tokenizer tokenizer_{default_vocabulary_path()};
};

TEST_F(TokenizerTest, GivesTheCountsOfTiktoken) {
  EXPECT_EQ(tokenizer_.count(""), 0);
  EXPECT_EQ(tokenizer_.count("hello world"), 2);
  EXPECT_EQ(tokenizer_.count("<|endoftext|>"), 7);
  EXPECT_EQ(tokenizer_.count("I can't, and THEY'LL not."), 9);
  EXPECT_EQ(tokenizer_.count(R"({"order":1234567,"paid":true})"), 11);
  EXPECT_EQ(tokenizer_.count("订单已经发货了。"), 6);
  EXPECT_EQ(tokenizer_.count("👩\u200d👩\u200d👧 naïve\r\n\r\n  x"), 13);
}

TEST_F(TokenizerTest, CountsARunAsLongAsTheLargestMessage) {
  const std::pair<std::string_view, size_t> units_and_token_bytes[] = {
      {"a", 8}, {" ", 128}, {"7", 3}, {"漢", 3}, {"😀", 4}};
  for (const auto& [unit, token_bytes] : units_and_token_bytes) {
    const size_t tokens = 16 * limits::kMiB / token_bytes;
    EXPECT_EQ(tokenizer_.count(repeated(unit, tokens * token_bytes)), tokens) << unit;
  }
}

TEST_F(TokenizerTest, CutsFitOnTheirOwnAndWasteLittle) {
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    const std::string text = random_fragments(random, random() % 150);
    const size_t tokens = tokenizer_.count(text);
    for (const size_t limit : {size_t{0}, size_t{1}, random() % (tokens + 1), tokens, SIZE_MAX}) {
      expect_cuts(text, limit);
    }
  }
  for (const std::string_view unit : kFragments) expect_cuts(repeated(unit, 5000), 20);
}

TEST_F(TokenizerTest, CountsAMalformedByteAsOneToken) {
  EXPECT_EQ(tokenizer_.count("hello\xFF world\xE6\xBC"), 5);
  std::mt19937 random(2);
  for (int i = 0; i < 500; ++i) {
    std::string bytes = random_fragments(random, 40);
    for (int j = 0; j < 10; ++j) bytes[random() % bytes.size()] = static_cast<char>(random());
    const size_t limit = random() % 40;
    const size_t head = tokenizer_.head_within(bytes, limit);
    const size_t tail = tokenizer_.tail_within(bytes, limit);
    EXPECT_LE(tokenizer_.count(bytes.substr(0, head)), limit);
    EXPECT_LE(tokenizer_.count(bytes.substr(bytes.size() - tail)), limit);
  }
}

TEST_F(TokenizerTest, ThreadsShareTheFirstLoad) {
  std::array<std::future<size_t>, 4> counts;
  for (auto& count : counts) {
    count = std::async(std::launch::async, [&] { return tokenizer_.count("héllo wörld"); });
  }
  for (auto& count : counts) EXPECT_EQ(count.get(), tokenizer_.count("héllo wörld"));
}

TEST(Vocabulary, IsRefusedUntilTheFileIsThePinnedOne) {
  const ScratchFolder folder;
  const std::string pinned = read_file(default_vocabulary_path());
  const tokenizer::Tokenizer tokenizer(folder / "vocabulary");
  EXPECT_FAILS(tokenizer.count("hello"), kFailed, folder / "vocabulary");
  for (const std::string& wrong : {std::string(), pinned + "\n", "J" + pinned.substr(1)}) {
    folder.write("vocabulary", wrong);
    EXPECT_FAILS(tokenizer.count("hello"), kFailed, "SHA-256");
  }
  folder.write("vocabulary", pinned);
  EXPECT_FALSE(tokenizer.is_loaded());
  EXPECT_EQ(tokenizer.count("hello"), 1);
  EXPECT_TRUE(tokenizer.is_loaded());
}

}  // namespace
}  // namespace ctxvc::testing
