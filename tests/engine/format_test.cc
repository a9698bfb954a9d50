#include "engine/repository/format/format.h"

#include "engine/repository/format/keys.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using keys::Row;
using ::testing::Contains;
using ::testing::HasSubstr;

class Format : public EngineTest {
 protected:
  Rows rows_of(Row kind) { return rows(keys::of(read().incarnation, kind)); }

  // What `verify` finds while the last byte of the last row of this kind is wrong.
  Strings damage_with_a_flipped_bit(Row kind) {
    const Rows all = rows_of(kind);
    if (all.empty()) return {};
    const auto [key, sound] = *all.rbegin();
    std::string wrong = sound;
    wrong.back() ^= 1;
    put_row(key, wrong);
    Strings found = damage();
    put_row(key, sound);
    return found;
  }
};

// These change only with the format, or with the order in which random bytes are drawn.
TEST_F(Format, GoldenIds) {
  const Committed first = say("Hello", {.message = "Greet", .author = "agent", .metadata = "{}"});
  branch("side");
  const Committed fact = set({.key = "currency",
                              .value = R"("EUR")",
                              .kind = "preference",
                              .source = "user:1",
                              .confidence = 0.5,
                              .span = "[0,3]",
                              .ttl = 1s,
                              .priority = -1,
                              .pii = true,
                              .derived_from = {hex(first.message_ids.at(0))}});
  write({.options = {.branch = "side"}, .remove_messages = first.message_ids});
  const Committed merged = committed(try_merge("side"));
  clock_.advance(2s);
  sweep_all();
  EXPECT_EQ(first.commit.hex(), "9938b5f531705f541dc7d736378c065831870bdac31ba32f29a4714ffdfe3343");
  EXPECT_EQ(fact.commit.hex(), "152f4ac10a059821d6e77577d2d6fc7fe26f3c023973fae3ee2eab7b262f607a");
  EXPECT_EQ(merged.commit.hex(),
            "66c3415e67a23db1ac9aecbe127ead5386aa231289ad104b54f34e6cce75b8a5");
  EXPECT_EQ(read().commit.hex(),
            "d4c2c5bf09bc664a0e670af3b1186fc70d770cf7997982e82ef3c0070ab4ed6b");
}

// The worked example of docs/format.md, from its bytes alone.
TEST_F(Format, AnIdFollowsFromTheDocumentedLayout) {
  const std::string message = R"({"role":"user","content":"Hi"})";
  const Committed result = write({.append = {message}});
  const auto bytes = [](std::string_view digits) { return from_hex(digits).value(); };

  const std::string value_salt = bytes("2b17d6695b9f5c40cff5ed4fe20a48bc");
  const std::string digest(sha256({value_salt, message}).view());
  const std::string start = bytes(
      "00"                                // origin: a caller
      "01"                                // turn
      "8080c489e5c5b206"                  // time
      "7e5337cf59c553715aa96da1becc4cea"  // salt
      "000000"                            // no author, message or metadata
      "0101"                              // one change, to a message
      "00"                                // position
      "47c6616464fb527e");                // message id
  const std::string role = bytes("01");
  const Digest id = sha256({"ctxvc commit 1\n", bytes("00"), start, bytes("01"), digest, role});
  EXPECT_EQ(result.commit.hex(), id.hex());

  EXPECT_EQ(rows_of(Row::kValue).begin()->second, bytes("00") + value_salt + message);
  EXPECT_EQ(to_hex(rows_of(Row::kCommit).begin()->second),
            id.hex() + "000200000000" + to_hex(start) + "0100" + to_hex(role));
}

TEST_F(Format, NoKeyHoldsAUsersText) {
  write({.context = "secret",
         .options = {.message = "secret", .author = "secret", .request_id = "secret"},
         .set = {{.key = "secret", .value = R"("secret")", .ttl = 1h}}});
  ASSERT_TRUE(any_row_holds("secret"));
  for (const auto& [key, value] : rows()) EXPECT_EQ(key.find("secret"), std::string::npos);
}

TEST_F(Format, ANewerOneIsRefusedAndLeftAlone) {
  say("a");
  put_row("F", Encoder().number(kFormatVersion + 1).take());
  const Rows before = rows();
  EXPECT_FAILS(restart(), kFailed, "upgrade ctxvc");
  EXPECT_EQ(rows(), before);
}

TEST_F(Format, AnotherProgramsDatabaseIsRefused) {
  storage::Batch batch;
  batch.erase("F");
  batch.put("theirs", "1");
  ASSERT_TRUE(store().write(batch));
  EXPECT_FAILS(restart(), kFailed, "another program's database");
}

TEST_F(Format, VerifyFindsATamperedValueCommitOrCheckpoint) {
  say("a");
  for (int i = 0; i < 200; ++i) set({"k", std::to_string(i)});
  say("b");
  const auto mismatch = Contains(HasSubstr("does not match its id"));
  EXPECT_THAT(damage_with_a_flipped_bit(Row::kValue), mismatch);
  EXPECT_THAT(damage_with_a_flipped_bit(Row::kCommit), mismatch);
  EXPECT_THAT(damage_with_a_flipped_bit(Row::kCheckpoint), Contains(HasSubstr("checkpoint")));
  EXPECT_EQ(damage(), Strings());
}

TEST_F(Format, VerifyFindsEachMissingRow) {
  say("a");
  set({"k", "1"});
  for (const auto& [key, value] : rows(keys::of_context(read().incarnation))) {
    storage::Batch batch;
    batch.erase(key);
    ASSERT_TRUE(store().write(batch));
    EXPECT_NE(damage(), Strings()) << to_hex(key);
    put_row(key, value);
  }
  EXPECT_EQ(damage(), Strings());
}

}  // namespace
}  // namespace ctxvc::testing
