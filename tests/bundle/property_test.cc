#include <set>

#include "base/error.h"
#include "base/json.h"
#include "engine/repository/collection/gc.h"
#include "tests/bundle/sites.h"

namespace ctxvc::testing {
namespace {

// Three stores write, forget, trim and exchange at random. Whatever they do, each verifies, they
// end in one state, and a text that one erased is nowhere once it has travelled.
class Exchanges : public ::testing::TestWithParam<int> {
 protected:
  Exchanges() : random_(GetParam()) {
    for (int i = 1; i <= 3; ++i) sites_.push_back(std::make_unique<Site>(i));
    sites_[0]->say("start");
    for (size_t i = 1; i < sites_.size(); ++i) sites_[i]->pull(*sites_[0]);
  }

  Site& any_site() { return *sites_[random_() % sites_.size()]; }
  std::string new_secret() { return secrets_.emplace_back(fmt::format("secret-{:04}", ++made_)); }
  std::string any_secret() {
    return secrets_.empty() ? new_secret() : secrets_[random_() % secrets_.size()];
  }

  void wait(Duration time) {
    for (const auto& site : sites_) {
      site->clock_.advance(time);
      site->sweep_all();
    }
  }

  void exchange(Site& to, Site& from, bool whole) {
    const Taken taken = to.take(whole ? from.pack() : to.missing(from), "", true);
    for (const auto& moved : std::get<bundle::Unbundled>(taken).refs) {
      if (moved.outcome != "ahead" && moved.outcome != "unchanged") {
        EXPECT_EQ(to.head(moved.name), from.head(moved.name));
      }
      if (moved.kept_as.empty()) continue;
      if (moved.name == kMainBranch) {
        refusal([&] { to.try_merge(moved.kept_as, "", Strategy::kTheirs); });
      }
      to.delete_branch(moved.kept_as);
    }
  }

  void step() {
    Site& site = any_site();
    const std::string key = "k" + std::to_string(random_() % 4);
    switch (random_() % 12) {
      case 0:
      case 1:
        site.say(fmt::format("{} \"and\" {}", new_secret(), any_secret()));
        break;
      case 2:
        site.try_commit({.set = {{.key = key,
                                  .value = json::quote(new_secret()),
                                  .source = random_() % 2 ? "user:u" : "web:w",
                                  .ttl = 1min * (1 + random_() % 90)}}});
        break;
      case 3:
        refusal([&] { site.set({.key = "gist", .value = "1", .derived_from = {key}}); });
        break;
      case 4:
        forget_one(site);
        break;
      case 5:
        wait(1min * (random_() % 40));
        break;
      case 6:
        random_() % 3 == 0 ? site.trim() : void(site.database().collect_garbage());
        break;
      default:
        if (Site& from = any_site(); &from != &site) exchange(site, from, random_() % 4 == 0);
    }
    wait(1ms);
  }

  // It first gathers every copy, since a store can only recognise a text that it has held.
  void forget_one(Site& site) {
    const std::string secret = any_secret();
    std::erase(secrets_, secret);
    const Duration grace = random_() % 2 ? 30min : 0min;
    for (const auto& other : sites_) {
      if (other.get() != &site) exchange(site, *other, false);
    }
    if (site.forget_text(secret, grace) != Serial::kNone) forgotten_.insert(secret);
  }

  std::mt19937 random_;
  std::vector<std::unique_ptr<Site>> sites_;
  Strings secrets_;
  std::set<std::string> forgotten_;
  int made_ = 0;
};

TEST_P(Exchanges, EndInOneHistoryWithNothingForgottenInIt) {
  for (int i = 0; i < 90; ++i) {
    step();
    if (i % 15 != 0) continue;
    for (const auto& site : sites_) ASSERT_THAT(site->damage(), IsEmpty()) << "step " << i;
  }
  wait(2h);
  for (size_t i = 1; i < sites_.size(); ++i) exchange(*sites_[0], *sites_[i], false);
  for (size_t i = 1; i < sites_.size(); ++i) sites_[i]->pull(*sites_[0], true);
  for (const auto& site : sites_) {
    EXPECT_THAT(site->damage(), IsEmpty());
    EXPECT_EQ(site->contents(), sites_[0]->contents());
    EXPECT_EQ(site->facts(), sites_[0]->facts());
    for (const std::string& secret : forgotten_)
      EXPECT_FALSE(site->any_row_holds(secret)) << secret;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Exchanges, ::testing::Values(0, 1, 9, 11, 16, 21, 39, 45));

}  // namespace
}  // namespace ctxvc::testing
