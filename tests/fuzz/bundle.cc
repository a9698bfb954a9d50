// The target that reads a bundle.

#include "engine/repository/listing/contexts.h"
#include "engine/repository/transfer/bundle/format.h"
#include "engine/repository/transfer/bundle/parse.h"
#include "engine/repository/transfer/bundle/transfers.h"
#include "engine/repository/verification/verify.h"
#include "tests/fuzz/engine_target.h"

namespace ctxvc::testing::fuzz {
namespace {

using bundle::Record;

// An edit to the bundle's bytes must be refused. It is then made to one record, and the checksum
// mended, so that it reaches the checks behind it.
class BundleTarget final : public EngineTarget {
 public:
  BundleTarget() {
    write_history();
    const std::string whole = bundle::Transfers(repository()).send(kContext, "", false, "").data;
    for (Decoder in(std::string_view(whole).substr(bundle::kMagic.size())); !in.done();) {
      const Record kind = in.choice(Record::kEnd);
      records_.emplace_back(kind, in.text());
    }
    records_.pop_back();
    sound_ = whole;
  }

  void check(std::string_view input) override {
    const Edit edit(input);
    const std::string damaged = edit.apply(sound_);
    EXPECT_EQ(unless_refused([&] { return bundle::parse(damaged); }).has_value(),
              damaged == sound_);
    unless_refused([&] { return bundle::Inventory::decode(input); });

    bundle::RecordWriter out;
    for (size_t i = 0; i < records_.size(); ++i) {
      const auto& [kind, payload] = records_[i];
      out.add(kind, i == edit.choose(records_.size()) ? edit.apply(payload) : payload);
    }
    out.finish();
    const std::string edited = out.take();
    const auto take = [&](std::string_view bytes) {
      return unless_refused([&] { return database().unbundle({bytes, kCopy, "", true}); });
    };
    if (!take(edited)) {
      EXPECT_NE(edited, sound_);
      EXPECT_FALSE(repository().names().find(kCopy));
      return;
    }
    EXPECT_TRUE(database().verify(kCopy).damage.empty());
    read("", kCopy);
    // And as a context that is there already.
    take(sound_);
    EXPECT_TRUE(database().verify(kCopy).damage.empty());
    database().drop(kCopy);
  }

 private:
  static constexpr std::string_view kCopy = "copy";

  std::vector<std::pair<Record, std::string>> records_;
  std::string sound_;
};

}  // namespace

std::unique_ptr<Target> make_bundle() { return std::make_unique<BundleTarget>(); }

}  // namespace ctxvc::testing::fuzz
