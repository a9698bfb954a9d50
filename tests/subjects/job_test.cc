// The job that carries out requests: it resumes after a failure, and shares its purges.

#include <gmock/gmock.h>

#include "storage/rocksdb/rocks_store.h"
#include "tests/subjects/people.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// Takes a number of writes, and then refuses a number.
class FailingStore final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;
  bool write(const storage::Batch& batch) override {
    if (writes_left-- <= 0 && refusals_left-- > 0)
      fail(ErrorCode::kUnavailable, "the power is off");
    return ForwardingStore::write(batch);
  }
  void purge(std::span<const storage::Range> ranges) override {
    ++purges;
    ForwardingStore::purge(ranges);
  }

  int writes_left = INT_MAX;
  int refusals_left = INT_MAX;
  int purges = 0;
};

struct Site {
  ScratchFolder folder;
  ManualClock clock;
  SeededRandom random{1};
  std::unique_ptr<storage::Store> real = storage::open_rocks_store({folder.path()});
  FailingStore store{*real};
  std::optional<Database> database{std::in_place, store, clock, random, Database::Options()};
};

class CutOff : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Refusals, CutOff, ::testing::Values(1, INT_MAX));

TEST_P(CutOff, ACaseEndsAsIfNoWriteHadFailed) {
  Strings counts;
  bool was_cut_off = true;
  for (int writes = 1; was_cut_off; ++writes) {
    Site site;
    populate(*site.database);
    site.store.writes_left = writes;
    site.store.refusals_left = GetParam();
    try {
      site.database->open_case({.subject = {kAda}, .texts = {"never stored"}, .grace = {}});
      was_cut_off = site.store.writes_left < 0;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kOutcomeUnknown);
    }
    site.store.writes_left = INT_MAX;
    site.database.emplace(site.store, site.clock, site.random, Database::Options());
    site.clock.advance(10s);
    site.database->sweep();
    advance_cases(site.database->engine().repository);
    const std::string certificate =
        site.database->certificates("", "", false, "").certificates.at(0);
    EXPECT_EQ(member(certificate, "/status"), "erased") << writes;
    counts.push_back(member(certificate, "/removed") + member(certificate, "/left"));
    site.store.for_each(keys::under(""), [&](std::string_view, std::string_view row) {
      EXPECT_THAT(row, AllOf(Not(HasSubstr(kMail)), Not(HasSubstr("never stored")))) << writes;
    });
  }
  EXPECT_GT(counts.size(), 8);
  EXPECT_THAT(counts, ::testing::Each(counts.back()));
}

TEST(Cases, ThoseThatAreDueTogetherShareOnePurge) {
  Site site;
  for (int i = 0; i < 50; ++i) {
    const std::string id = fmt::format("person-{}", i);
    tell(*site.database, id, "Hello.", {{id}});
    site.database->open_case({.subject = {id}});
  }
  site.clock.advance(25h);
  advance_cases(site.database->engine().repository);
  EXPECT_EQ(site.store.purges, 1);
  EXPECT_THAT(site.database->certificates("", "", true, "").certificates, IsEmpty());
}

}  // namespace
}  // namespace ctxvc::testing
