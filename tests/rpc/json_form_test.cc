#include "rpc/wire/json_form.h"

#include <capnp/message.h>

#include "rpc/wire/text.h"
#include "schemas/ctxvc.capnp.h"
#include "tests/support/errors.h"

namespace ctxvc::wire {
namespace {

using ::testing::HasSubstr;

class JsonForm : public ::testing::Test {
 protected:
  template <typename Struct = CommitRequest>
  typename Struct::Reader parse(std::string_view document) {
    const auto root = messages_.emplace_back(std::make_unique<capnp::MallocMessageBuilder>())
                          ->template initRoot<Struct>();
    from_json(document, "input", typename Struct::Builder(root));
    return root.asReader();
  }

 private:
  std::vector<std::unique_ptr<capnp::MallocMessageBuilder>> messages_;
};

TEST_F(JsonForm, EveryAnnotationSurvivesARoundTrip) {
  const std::string document =
      R"({"context":"a\u0000b","branch":"side","request_id":"r","force":false,"sandboxed":false,)"
      R"("append":[{"z":1.10,"a":"\ud83d"}],"replace":[{"id":"ffffffffffffffff","message":{}}],)"
      R"("remove_messages":["000000000000002a"],)"
      R"("set":{"k":{"value":18446744073709551616,"layer":"task","confidence":0,)"
      R"("observed_at":"2027-03-01T00:00:00.5Z","ttl":"90s","priority":-1,"pii":false},)"
      R"("bare":{"value":null}},"remove":[],"strict":false,"next_turn":true,"read":false,)"
      R"("epoch":9007199254740993})";
  const auto request = parse(document);
  EXPECT_EQ(view(request.getContext()), std::string_view("a\0b", 3));
  EXPECT_EQ(view(request.getOptions().getBranch()), "side");
  EXPECT_EQ(request.getRemoveMessages()[0], 42);
  EXPECT_EQ(view(request.getSet()[0].getKey()), "k");
  EXPECT_EQ(request.getSet()[0].getTtl().getValue(), 90'000'000);
  EXPECT_TRUE(request.getSet()[1].getPii().isUnset());
  EXPECT_EQ(to_json(request), document);
}

TEST_F(JsonForm, LeavesOutWhatIsNotGiven) {
  EXPECT_EQ(to_json(parse<Committed>(R"({"commit": null, "replayed": false, "unchanged": true})")),
            R"({"turn":0,"unchanged":true})");
  EXPECT_EQ(to_json(parse<Events::Event>(R"({"event": "Dropped"})")), R"({"event":"dropped"})");
}

TEST_F(JsonForm, AZeroThatWasGivenIsNotLost) {
  EXPECT_THAT(to_json(parse<FactInput>(R"({"ttl": "0s"})")), HasSubstr(R"("ttl":"0s")"));
  EXPECT_NE(parse<FactInput>(R"({"valid_until": "1970-01-01T00:00:00Z"})").getValidUntil(), 0);
}

TEST_F(JsonForm, AWholeNumberMayHaveAPoint) {
  EXPECT_EQ(parse<FactInput>(R"({"priority": 2.0})").getPriority().getValue(), 2);
  EXPECT_FAILS(parse<FactInput>(R"({"priority": 2.5})"), kInvalid, "a whole number");
}

TEST_F(JsonForm, PrintsWhatAnOlderOrANewerSchemaWrote) {
  capnp::MallocMessageBuilder message;
  auto root = message.getRoot<capnp::AnyPointer>();
  root.initAsAnyStruct(0, 1).getPointerSection()[0].setAs<capnp::Text>("c");
  EXPECT_EQ(to_json(root.asReader().getAs<ShowRequest>()), R"({"context":"c","epoch":0,"last":0})");

  root.initAs<ShowRequest>().setOnly(static_cast<ShowRequest::Part>(99));
  EXPECT_EQ(to_json(root.asReader().getAs<ShowRequest>()), R"({"epoch":0,"last":0})");
}

TEST_F(JsonForm, JoinsPagesAtEveryDepth) {
  const std::vector<capnp::DynamicStruct::Reader> pages = {
      parse<Diff>(R"({"from": "a", "changed": {"x": {}}, "next": "2"})"),
      parse<Diff>(R"({"from": "b", "changed": {"y": {}}, "messages": {"added": [1]}})"),
      parse<Diff>(R"({"messages": {"added": [[], 3], "removed": []}})")};
  EXPECT_EQ(to_json(pages),
            R"({"from":"a","changed":{"x":{},"y":{}},"messages":{"added":[1,[],3],"removed":[]}})");
}

TEST_F(JsonForm, NamesThePlaceOfEachMistake) {
  EXPECT_FAILS(parse("{\n  \"set\": {\"k\": {\"ttl\": \"soon\"}}}"), kInvalid,
               "input, line 2, column 24, at 'set.k.ttl': 'soon' is not a duration");
  EXPECT_FAILS(parse(R"({"remove": ["a", 1]})"), kInvalid, "'remove[1]': expected a string");
  EXPECT_FAILS(parse(R"({"nextTurn": true})"), kInvalid, "did you mean 'next_turn'?");
  EXPECT_FAILS(parse(R"({"remove": [], "remove": []})"), kInvalid, "given twice");
  EXPECT_FAILS(parse(R"({"set": {"k": {}, "\u006b": {}}})"), kInvalid, "given twice");
  EXPECT_FAILS(parse(R"({"set": {"k": "v"}})"), kInvalid, R"(an object like {"value": ...})");
  EXPECT_FAILS(parse(R"({"set": {"k": {"key": "j"}}})"), kInvalid, "no such field");
  EXPECT_FAILS(parse(R"({"set": {"k": {"trust": "unset"}}})"), kInvalid, "verified, inferred");
  EXPECT_FAILS(parse(R"({"set": {"k": {"priority": 2147483648}}})"), kInvalid, "whole number");
  EXPECT_FAILS(parse(R"({"set": {"k": {"confidence": 1e999}}})"), kInvalid, "out of range");
  EXPECT_FAILS(parse(R"({"epoch": -1})"), kInvalid, "whole number from 0");
  EXPECT_FAILS(parse(R"({"remove_messages": ["2a"]})"), kInvalid, "16 hexadecimal digits");
  EXPECT_FAILS(parse(R"({"append": {}})"), kInvalid, "expected a list");
  EXPECT_FAILS(parse("[]"), kInvalid, "expected an object");
  EXPECT_FAILS(parse("{} x"), kInvalid, "column 4");
}

}  // namespace
}  // namespace ctxvc::wire
