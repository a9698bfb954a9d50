// The targets that call the engine.

#include "base/json.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/revision.h"
#include "engine/repository/verification/verify.h"
#include "tests/fuzz/engine_target.h"

namespace ctxvc::testing::fuzz {
namespace {

// A budget on the first line, then a message on each, or else the text of a fact. `try_prompt`
// holds the properties: in budget, UTF-8, and valid for its provider.
class PromptTarget final : public EngineTarget {
  void check(std::string_view input) override {
    const auto [budget, rest] = split_line(input);
    CommitRequest request;
    std::vector<std::pair<std::string, std::string>> facts;
    for (const std::string_view line : lines_of(rest)) {
      if (!json::check(line) && json::View(line).is_object()) {
        request.append.push_back(line);
      } else {
        facts.emplace_back(fmt::format("{}{}", facts.size(), line.substr(0, 4)), json::quote(line));
      }
    }
    for (const auto& [key, value] : facts) request.set.push_back({.key = key, .value = value});
    if (!unless_refused([&] { return write(request); })) return;
    const size_t tokens = 1 + std::strtoul(std::string(budget).c_str(), nullptr, 10) % 10'000;
    for (const Format format : kFormats) try_prompt(format, tokens);
    drop_all();
  }
};

class RevisionTarget final : public EngineTarget {
 public:
  RevisionTarget() { write_history(); }

  void check(std::string_view input) override {
    const Transaction transaction = repository().open(kContext);
    const auto commit_at = [&](std::string_view rev) {
      return resolve(*transaction, rev, transaction.now()).commit;
    };
    CommitPtr found;
    try {
      found = commit_at(input);
    } catch (const Error& error) {
      EXPECT_THAT(error.code(), ::testing::AnyOf(ErrorCode::kInvalid, ErrorCode::kNotFound));
      EXPECT_TRUE(is_utf8(error.what())) << error.what();
      return;
    }
    EXPECT_EQ(commit_at(found->id.hex())->serial, found->serial);
    if (input.size() > 1000) return;  // No room for more.
    const std::string rev(input);
    EXPECT_EQ(commit_at(rev + "~0")->serial, found->serial);
    if (!found->parents.empty()) {
      EXPECT_EQ(commit_at(rev + "~1")->serial, found->first_parent());
    }
    EXPECT_EQ(commit_at(rev + "@time:" + format_time(found->time))->serial, found->serial);
  }
};

// Alters one stored row of a context, beneath the store's checksums. Either `verify` notices, or
// every commit reads as it did.
class RowTarget final : public EngineTarget {
 public:
  RowTarget() {
    write_history();
    std::ranges::copy(rows(keys::of_context(repository().open(kContext)->id())),
                      std::back_inserter(rows_));
    commits_ = history();
    whole_ = contents_of(database());
    all_rows_ = rows();
  }

  void check(std::string_view input) override {
    const Edit edit(input);
    const auto& [key, row] = rows_[edit.choose(rows_.size())];
    put_row(key, edit.apply(row));

    Database uncached(store(), clock_, random_, {});
    const bool is_sound = uncached.verify("").damage.empty();
    try {
      const Strings contents = contents_of(uncached);
      // Nothing hashes an erasure in its grace period, so it could come to hide more or less.
      if (is_sound && !is_erasure(key)) {
        EXPECT_EQ(contents, whole_);
      }
    } catch (const Error& error) {
      EXPECT_TRUE(!is_sound || error.code() == ErrorCode::kNotFound) << error.what();
    }
    restore_rows();
  }

 private:
  static bool is_erasure(std::string_view key) {
    return key[keys::of_context({}).size()] == static_cast<char>(keys::Row::kErasure);
  }

  // By commit id, since nothing hashes a ref.
  Strings contents_of(Database& reader) {
    Strings contents;
    for (const CommitInfo& commit : commits_) {
      const Snapshot state = reader.show({.context = kContext, .rev = commit.id.hex()});
      for (const auto& message : state.messages) contents.push_back(message.value->bytes);
      for (const auto& fact : state.facts) contents.push_back(fact.key + fact.value->bytes);
    }
    return contents;
  }

  // A lease that reads as over makes the engine drop the context, so any row may have changed.
  void restore_rows() {
    storage::Batch batch;
    const Rows now = rows();
    for (const auto& [key, row] : now) {
      if (!all_rows_.contains(key)) batch.erase(key);
    }
    for (const auto& [key, row] : all_rows_) {
      if (!now.contains(key) || now.at(key) != row) batch.put(key, row);
    }
    ASSERT_TRUE(store().write(batch));
  }

  SeededRandom random_{2};
  std::vector<std::pair<std::string, std::string>> rows_;
  Rows all_rows_;
  std::vector<CommitInfo> commits_;
  Strings whole_;
};

}  // namespace

std::unique_ptr<Target> make_prompt() { return std::make_unique<PromptTarget>(); }
std::unique_ptr<Target> make_revision() { return std::make_unique<RevisionTarget>(); }
std::unique_ptr<Target> make_row() { return std::make_unique<RowTarget>(); }

}  // namespace ctxvc::testing::fuzz
