// Compares counts with those of npm's tiktoken, which is OpenAI's own tokenizer built for Node.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/json_view.h"
#include "base/paths.h"
#include "base/text.h"
#include "engine/text/tokenizer/tokenizer.h"
#include "tests/support/files.h"
#include "tests/tokens/texts.h"

namespace ctxvc::testing {
namespace {

// Reads a text in hex from each line of a file, and writes its count to a line of another.
constexpr std::string_view kScript = R"js(
  const encoding = require(process.env.ORACLE).get_encoding("o200k_base");
  const count = (hex) => encoding.encode_ordinary(Buffer.from(hex, "hex").toString()).length;
  const lines = fs.readFileSync(process.env.TEXTS, "utf8").split("\n");
  fs.writeFileSync(process.env.COUNTS, lines.map(count).join("\n"));
)js";

class OracleTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(CTXVC_ORACLE)) GTEST_SKIP() << "./dev test installs tiktoken";
  }

  void add_strings_of(json::View value) {
    if (value.is_string() && is_utf8(value.text())) texts_.push_back(value.text());
    for (const json::Member& member : value.members()) add_strings_of(member.value);
    for (const json::View element : value.elements()) add_strings_of(element);
  }

  void expect_same_counts() const {
    const ScratchFolder folder;
    std::string lines;
    for (const std::string& text : texts_) lines += to_hex(text) + "\n";
    ::setenv("ORACLE", CTXVC_ORACLE, 1);
    ::setenv("TEXTS", folder.write("texts", lines).c_str(), 1);
    ::setenv("COUNTS", (folder / "counts").c_str(), 1);
    ASSERT_EQ(std::system(fmt::format("node -e '{}'", kScript).c_str()), 0);

    const tokenizer::Tokenizer tokenizer(default_vocabulary_path());
    std::istringstream counts(read_file(folder / "counts"));
    for (const std::string& text : texts_) {
      size_t expected = 0;
      ASSERT_TRUE(counts >> expected);
      ASSERT_EQ(tokenizer.count(text), expected) << ::testing::PrintToString(text);
    }
  }

  std::vector<std::string> texts_;
  std::mt19937 random_{1};
};

TEST_F(OracleTest, AgreesOnRealData) {
  const auto conversations = real_data("conversations.jsonl");
  const auto native = real_data("native");
  if (!conversations || !native) GTEST_SKIP() << "CTXVC_DATA is not set";
  std::istringstream lines(read_file(*conversations));
  for (std::string line; std::getline(lines, line);) {
    for (const json::View message : json::View(line)["messages"].elements()) {
      texts_.emplace_back(message.raw());
      add_strings_of(message);
    }
  }
  ASSERT_FALSE(texts_.empty());
  for (const auto& file : std::filesystem::directory_iterator(*native)) {
    texts_.push_back(read_file(file.path()));
    std::istringstream documents(texts_.back());
    const char separator = file.path().extension() == ".jsonl" ? '\n' : '\0';
    for (std::string document; std::getline(documents, document, separator);) {
      add_strings_of(json::View(document));
    }
  }
  expect_same_counts();
}

TEST_F(OracleTest, AgreesOnRandomText) {
  // Blocks that have not changed since Unicode 14, whose tables PCRE2 10.40 to 10.42 have.
  constexpr std::pair<char32_t, char32_t> kBlocks[] = {
      {0, 0x7F},        {0, 0x7FF},       {0x900, 0xBFF},     {0x1E00, 0x2BFF},  {0x3000, 0x9FFF},
      {0xAC00, 0xD7FF}, {0xF900, 0xFFFF}, {0x1D400, 0x1D7FF}, {0x1F300, 0x1F64F}};
  for (int i = 0; i < 10'000; ++i) {
    texts_.push_back(random_fragments(random_, 1 + random_() % 12));
    std::string& text = texts_.emplace_back();
    for (int j = 0; j < 20; ++j) {
      const auto [first, last] = kBlocks[random_() % (1 + i % std::size(kBlocks))];
      append_utf8(text, first + random_() % (last - first + 1));
    }
  }
  expect_same_counts();
}

TEST_F(OracleTest, AgreesOnPiecesOfSeveralWindows) {
  for (const std::string_view unit : kFragments) {
    texts_.push_back(repeated(unit, 2500));
    texts_.push_back("x " + repeated(unit, 2049) + "y");
  }
  for (const std::string_view alphabet :
       {"ab", "etaoinshr", "ACGT", "=-", "    \t", "\n\n ", "*/."}) {
    for (int i = 0; i < 10; ++i) {
      std::string& text = texts_.emplace_back();
      while (text.size() < 4000)
        text.append(1 + random_() % (1 + i * i), alphabet[random_() % alphabet.size()]);
    }
  }
  expect_same_counts();
}

}  // namespace
}  // namespace ctxvc::testing
