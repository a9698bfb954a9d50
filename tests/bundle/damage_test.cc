#include "engine/database/database.h"
#include "engine/repository/history/draft.h"
#include "engine/repository/transfer/bundle/format.h"
#include "engine/repository/transfer/bundle/parse.h"
#include "tests/bundle/sites.h"

namespace ctxvc::testing {
namespace {

using bundle::Record;
using Records = std::vector<std::pair<Record, std::string>>;

Records records_of(std::string_view bytes) {
  Records records;
  for (Decoder in(bytes.substr(bundle::kMagic.size())); !in.done();) {
    const Record kind = in.choice(Record::kEnd);
    records.emplace_back(kind, in.text());
  }
  records.pop_back();
  return records;
}

std::string with_checksum(const Records& records) {
  bundle::RecordWriter out;
  for (const auto& [kind, payload] : records) out.add(kind, payload);
  out.finish();
  return out.take();
}

class Damage : public TwoSites {
 protected:
  Damage() {
    origin.set({.key = "email", .value = R"("ada@example.com")", .source = "user:chat"});
    origin.say("Write to ada@example.com", {.author = "bo"});
    origin.try_commit({.set = {{.key = "email", .value = "0", .source = "web:x"}}});
    origin.database().notes({Site::kContext, "main", "1"});
    origin.tag("v1");
    origin.forget_text("ada@example.com");
    whole = origin.pack();
  }

  // What the laptop says to a commit that has a true id, but that the engine would never write.
  std::string refusal_of(const std::function<void(Draft&)>& edit) {
    Site forger(3);
    {
      Transaction transaction = forger.repository().lock(Site::kContext);
      transaction.create();
      Draft draft(*transaction, kMainBranch, transaction.now());
      edit(draft);
      draft.finish(kNever);
      transaction.save();
    }
    return refusal([&] { laptop.take(forger.pack()); });
  }

  std::string whole;
};

TEST_F(Damage, EveryFlippedByteAndEveryCutIsRefusedWhole) {
  const Rows before = laptop.rows();
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    EXPECT_THAT(refusal([&] { laptop.take(flipped); }), HasSubstr("bundle")) << at;
    EXPECT_THAT(refusal([&] { laptop.take(whole.substr(0, at)); }), HasSubstr("bundle")) << at;
  }
  EXPECT_THAT(refusal([&] { laptop.take(whole + '\n'); }), HasSubstr("checksum"));
  EXPECT_EQ(laptop.rows(), before);
}

TEST_F(Damage, WithItsChecksumMendedItIsRefusedWholeOrLeavesASoundContext) {
  const Records sound = records_of(whole);
  ASSERT_EQ(with_checksum(sound), whole);
  std::mt19937 random(7);
  int taken = 0;
  for (int round = 0; round < 1500; ++round) {
    Records records = sound;
    const size_t index = random() % records.size();
    std::string& payload = records[index].second;
    if (round % 10 == 0) {
      records.erase(records.begin() + static_cast<ptrdiff_t>(index));
    } else {
      payload[random() % payload.size()] = static_cast<char>(random() % (round % 2 ? 256 : 8));
    }
    // Some go to a context that exists, and some make one.
    const std::string name = "c" + std::to_string(round % 3 == 0 ? round : taken / 4);
    try {
      laptop.take(with_checksum(records), name, true);
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kInvalid) << round << error.what();
      continue;
    }
    ++taken;
    laptop.read("", name);
    laptop.database().audit(name, "", "");
    ASSERT_EQ(refusal([&] { bundle::parse(laptop.pack("", name)); }), "") << round;
  }
  EXPECT_GT(taken, 50);
}

TEST_F(Damage, ALinkCannotBeLeftOutToEscapeAPrefix) {
  committed(origin.database().inherit({.context = "t1/c", .from = Site::kContext}));
  Records records = records_of(origin.pack("", "t1/c"));
  for (auto& [kind, payload] : records) {
    if (kind != Record::kValue || !payload.ends_with(R"("main"}])")) continue;
    Decoder in(payload);
    const uint64_t id = in.number();
    payload = Encoder().number(id).bytes(tombstone_of(Value::decode(in.rest())).encode()).take();
  }
  EXPECT_THAT(refusal([&] { laptop.take(with_checksum(records)); }), HasSubstr("link"));
}

TEST_F(Damage, TrueIdsDoNotExcuseWhatTheEngineWouldNeverWrite) {
  const auto message = [](const char* bytes, Role role, uint64_t position = 0) {
    return [=](Draft& draft) {
      draft.apply(MessageChange{{position, {}}, Message{draft.values().add(bytes), role}});
    };
  };
  const auto fact = [](const char* key, const char* bytes, double factor = 1) {
    return [=](Draft& draft) {
      const Fact made{.value = draft.values().add(bytes), .kind = "fact", .decay = {1, factor}};
      draft.apply(FactChange{key, std::make_shared<Fact>(made)});
    };
  };
  const auto document = [](Document kind, const char* bytes) {
    return [=](Draft& draft) { draft.apply(DocumentChange{kind, draft.values().add(bytes)}); };
  };
  EXPECT_THAT(refusal_of(message("[]", Role::kOther)), HasSubstr("not an object"));
  EXPECT_THAT(refusal_of(message("{}", Role::kOther, UINT64_MAX)), HasSubstr("out of range"));
  EXPECT_THAT(refusal_of(fact("k", "{")), HasSubstr("not JSON"));
  EXPECT_THAT(refusal_of(fact("k", "[\n1]")), HasSubstr("not JSON"));
  EXPECT_THAT(refusal_of(fact("\xFF", "1")), HasSubstr("not UTF-8"));
  EXPECT_THAT(refusal_of(fact("k", "1", -1)), HasSubstr("decay"));
  EXPECT_THAT(refusal_of(document(Document::kPolicy, "fields: 3")),
              HasSubstr("the bundle's policy"));
  EXPECT_THAT(refusal_of(document(Document::kInherits, "[1]")), HasSubstr("link"));
  EXPECT_THAT(refusal_of(document(Document::kPins, "short")), HasSubstr("inherited commits"));
  EXPECT_THAT(refusal_of([](Draft& draft) { draft.describe(Origin::kHousekeeping, "", ""); }),
              HasSubstr("housekeeping"));
  EXPECT_THAT(laptop.context_names(), IsEmpty());
  EXPECT_EQ(refusal_of(fact("k", "1")), "");
}

}  // namespace
}  // namespace ctxvc::testing
