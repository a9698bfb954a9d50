#include "engine/database/database.h"
#include "tests/engine/rules_fixture.h"
#include "tests/privacy/escaping.h"

namespace ctxvc::testing {
namespace {

constexpr std::string_view kMarker = "Zoë \"Q\" 東京/7731";
// What any spelling of the marker ends with, once its escapes are undone.
constexpr std::string_view kTail = "7731";

// Whether some layer of the text shows the marker. It shares no code with the redactor.
bool shows_marker(std::string_view text) {
  if (text.find(kTail) != std::string_view::npos) return true;
  if (!text.starts_with('{') && !text.starts_with('"')) return false;
  const json::View view(text);
  return view.is_string() ? shows_marker(view.text())
                          : std::ranges::any_of(view.members(), [](const json::Member& member) {
                              return shows_marker(member.value.raw());
                            });
}

class RandomHistory : public RulesTest, public ::testing::WithParamInterface<unsigned> {
 protected:
  size_t pick(size_t count) { return random_() % count; }
  std::string text() {
    return pick(3) == 0 ? fmt::format("to {} now", kMarker) : fmt::format("plain {}", pick(99));
  }
  std::string document() { return nest_at_random(text(), 1 + pick(3), random_); }

  void step() {
    const std::string target = branches_[pick(branches_.size())];
    const std::string message = text();
    const std::string author = text();
    const std::string metadata = document();
    const WriteOptions options{target, message, author, metadata};
    const std::string key = fmt::format("k{}", pick(4));
    const std::string rev = commits_[pick(commits_.size())];
    const std::string source = Strings{"user:", "api:", "web:"}[pick(3)] + text();
    const MergeRequest from_rev{kContext, rev, options, Strategy::kRules};
    switch (pick(10)) {
      case 0:
        return branch(branches_.emplace_back(fmt::format("b{}", branches_.size())), rev);
      case 1:
        database().notes({kContext, rev, document(), author});
        return;
      case 2:
        database().merge(from_rev);
        break;
      case 3:
        pick(2) == 0 ? database().revert(from_rev) : database().rollback(from_rev);
        break;
      case 4:
        try_commit({.options = options, .remove = {key}, .source = source});
        break;
      case 5:
      case 6:
        write({.options = options,
               .append = {R"({"role":"tool","content":)" + json::quote(document()) + "}"}});
        break;
      default:
        try_commit(
            {.options = options,
             .set = {{.key = key, .value = document(), .source = source, .span = document()}}});
    }
    commits_.push_back(read(target).commit.hex());
  }

  // Every text that a read of any revision gives.
  Strings all_reads() {
    Strings texts;
    const auto add = [&](const ValuePtr& value) { texts.push_back(value ? value->bytes : ""); };
    const auto add_facts = [&](const std::vector<FactView>& views) {
      for (const FactView& view : views) {
        add(view.value);
        add(view.span);
        texts.push_back(view.source);
      }
    };
    for (const std::string& rev : commits_) {
      const Snapshot state = read(rev);
      EXPECT_EQ(state.commit.hex(), rev);
      add_facts(state.facts);
      for (const MessageView& message : state.messages) add(message.value);
      const Diff change = database().diff({kContext, rev, "main"});
      add_facts(change.added);
      add_facts(change.removed);
      for (const auto& [before, after] : change.changed) add_facts({before, after});
      for (const MessageView& message : change.removed_messages) add(message.value);
      for (const NoteView& note : database().notes({kContext, rev}).notes) {
        add(note.content);
        texts.push_back(note.author);
      }
    }
    for (const CommitInfo& info : database().log({.context = kContext, .all = true}).commits) {
      texts.insert(texts.end(), {info.author, info.message, info.summary, info.metadata});
    }
    for (const DecisionView& decision : erasure_index().decisions) {
      add(decision.standing.value);
      add(decision.offered.value);
      texts.insert(texts.end(), {decision.explanation, decision.author});
    }
    return texts;
  }

  std::mt19937 random_{GetParam()};
  Strings branches_ = {"main"};
  Strings commits_;
};

TEST_P(RandomHistory, ForgettingReachesEveryReadAndChangesNoId) {
  commits_.push_back(set({.key = "name", .value = json::quote(kMarker)}).commit.hex());
  for (int i = 0; i < 60; ++i) step();
  const Strings before = all_reads();
  ASSERT_GT(std::ranges::count_if(before, shows_marker), 20);
  ForgetRequest request{.context = kContext};
  GetParam() % 2 == 0 ? request.key = "name" : request.text = kMarker;

  bring_back("", database().forget(request).receipts.at(0).first.id);
  EXPECT_TRUE(all_reads() == before);

  database().forget(request);
  const Strings hidden = all_reads();
  EXPECT_THAT(hidden, ::testing::Each(Not(::testing::Truly(shows_marker))));
  const auto count_plain = [](const Strings& texts) {
    return std::ranges::count_if(texts, [](auto& text) { return text.starts_with("plain"); });
  };
  EXPECT_EQ(count_plain(hidden), count_plain(before));
  EXPECT_THAT(damage(), IsEmpty());

  clock_.advance(kDefaultGrace);
  sweep_all();
  restart();
  EXPECT_TRUE(all_reads() == hidden);
  EXPECT_FALSE(any_row_holds(kTail));
  EXPECT_THAT(damage(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, ::testing::Range(1U, 13U));

}  // namespace
}  // namespace ctxvc::testing
