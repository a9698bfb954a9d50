#include "engine/database/database.h"
#include "tests/render/checks.h"

namespace ctxvc::testing {

namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

class Attachments : public RenderTest {
 protected:
  static std::string inline_image(const std::string& bytes) {
    return showing("See?", "data:image/png;base64," + base64(bytes));
  }

  std::string upload(std::string_view bytes, std::string_view name = "",
                     std::string_view type = "") {
    constexpr size_t kPartBytes = 300'000;
    for (std::string handle;; bytes.remove_prefix(kPartBytes)) {
      const auto done = std::get<Attached>(database().attach({kContext,
                                                              {},
                                                              bytes.substr(0, kPartBytes),
                                                              handle,
                                                              bytes.size() > kPartBytes,
                                                              name,
                                                              type}));
      if (done.attachment) return reference_to(done.attachment->id);
      handle = done.upload;
    }
  }

  std::string download(std::string_view id, std::string_view context = kContext) {
    std::string bytes;
    for (std::string page;;) {
      const AttachmentPage part = database().read_attachment(context, id, page);
      bytes += part.bytes;
      if ((page = part.next).empty()) return bytes;
    }
  }

  std::vector<StoredAttachment> listed() {
    return database().list_attachments(kContext, "", "").attachments;
  }

  size_t copies_of(const std::string& bytes) {
    size_t count = 0;
    for (const auto& [key, row] : rows()) count += occurrences(row, bytes.substr(100, 40));
    return count;
  }

  const std::string photo_ = png(1000, 1000, 700'000);
};

TEST_F(Attachments, AreStoredOnceAndReadBackAsTheyCame) {
  say("Hello");
  branch("a");
  branch("b");
  for (const char* name : {"a", "b", "main", "main"}) {
    write({.options = {.branch = name}, .append = {inline_image(photo_), inline_image(photo_)}});
    restart();
  }
  EXPECT_EQ(upload(photo_), reference_to(listed().at(0).id));
  EXPECT_EQ(copies_of(photo_), 1);
  EXPECT_FALSE(any_row_holds(base64(photo_).substr(200, 40)));
  EXPECT_EQ(read("b").messages.back().value->bytes, inline_image(photo_));
  EXPECT_EQ(database().diff({kContext, "main~1", "main"}).added_messages.at(0).value->bytes,
            inline_image(photo_));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Attachments, ReachEachProviderUnderTheirRealTypeAtACostFromTheirSize) {
  append({showing("See?", upload(photo_, "wrong.jpg"))});
  append({showing("Small", "data:image/jpeg;base64," + base64(png(56, 56)))}, "small");
  for (const Format format : std::span(kFormats).subspan(1)) {
    const Prompt made = prompt(format);
    EXPECT_THAT(whole(made), AllOf(HasSubstr(base64(photo_)), HasSubstr("image/png")))
        << name_of(format);
    EXPECT_GT(made.tokens, 1000);
    EXPECT_THAT(whole(prompt(format, 8000, "small")),
                AllOf(HasSubstr("image/png"), Not(HasSubstr("jpeg"))));
    EXPECT_THAT(prompt(format, 500).warnings.at(0).message, HasSubstr("'wrong.jpg' is not sent"));
  }
  EXPECT_LT(prompt(Format::kAnthropic, 8000, "small").tokens, 30);
}

TEST_F(Attachments, OneThatCannotBeSentIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {upload(png(9000, 10), "wide.png"), "'wide.png' is not sent: it has 9000 by 10 pixels"},
      {upload(png(10, 10, 4'000'000), "big.png"), "'big.png' is not sent: it has 4000000 bytes"},
      {upload("RIFF....WAVEdata", "note.wav"),
       "'note.wav' is not sent: anthropic takes no 'audio/wav'"},
      {"data:image/png;base64,AAAA", "broken"},
      {"ctxvc:" + std::string(32, '0'), "never attached"}};
  for (const auto& [url, warning] : cases) {
    append({showing("See?", url)});
    EXPECT_THAT(prompt(Format::kAnthropic).warnings.at(0).message, HasSubstr(warning));
  }
}

TEST_F(Attachments, ManyImagesStayWithinAnthropicsLimits) {
  for (unsigned i = 0; i < 30; ++i)
    append({inline_image(png(i == 25 ? 2100 : 28, 28, 600, i)), said("assistant", "Yes")});
  const size_t images = occurrences(whole(prompt(Format::kAnthropic)), "image/png");
  EXPECT_THAT(images, AllOf(::testing::Gt(10), ::testing::Le(20)));
}

TEST_F(Attachments, BadUploadsAreRefusedAndLeaveNothing) {
  say("Hello");
  const std::string broken = png(0, 0, 700'000);
  EXPECT_FAILS(upload(broken, "a.png"), kInvalid, "'a.png' is broken");
  EXPECT_FAILS(upload("words", "a.jpg"), kInvalid, "is broken");
  EXPECT_FAILS(upload(std::string("\0\1\2", 3)), kInvalid, "no format that ctxvc knows");
  EXPECT_FAILS(upload(""), kInvalid, "is empty");
  EXPECT_FAILS(database().attach({.context = kContext, .bytes = "x", .upload = "00"}), kInvalid,
               "send the file again");
  EXPECT_EQ(copies_of(broken), 0);
  EXPECT_EQ(history().size(), 1);
  const std::string id = upload(photo_);
  EXPECT_FAILS(append({said("user", "ctxvc-base64:" + id.substr(6))}), kInvalid, "placeholder");
}

TEST_F(Attachments, ForgettingOneErasesItWholeWithItsFacts) {
  append({inline_image(photo_)});
  const std::string id = reference_to(listed().at(0).id);
  set({.key = "colour",
       .value = R"("crimson")",
       .span = R"({"region":[0,0,9,9]})",
       .derived_from = {id}});
  const Forgotten hidden = database().forget({.context = kContext, .attachment = id});
  EXPECT_THAT(facts(), IsEmpty());
  EXPECT_THAT(read().messages.at(0).value->bytes, HasSubstr("base64,[forgotten]"));
  EXPECT_THAT(prompt(Format::kOpenai).warnings.at(0).message, HasSubstr("forgotten"));
  EXPECT_FAILS(download(id), kNotFound, "forgotten");

  database().restore({.context = kContext}, hidden.receipts.at(0).first.id);
  EXPECT_EQ(download(id), photo_);
  database().forget({.context = kContext, .attachment = id, .grace = {}});
  EXPECT_EQ(copies_of(photo_), 0);
  EXPECT_FALSE(any_row_holds("crimson") || any_row_holds("sha256") || any_row_holds("region"));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Attachments, ATextIsSoughtInThoseThatAreText) {
  const std::string notes =
      std::string(kChunkBytesMax - 5, ' ') + "Ada Lovelace" + std::string(100, ' ');
  append({showing("Read it", upload(notes, "notes.txt")), inline_image(photo_)});
  upload("Other words", "Ada Lovelace.txt");
  const Forgotten forgotten =
      database().forget({.context = kContext, .text = "ada lovelace", .grace = {}});
  EXPECT_EQ(forgotten.receipts.at(0).second.attachments, 1);
  EXPECT_EQ(forgotten.attachments_unsearched, 1);
  EXPECT_FALSE(any_row_holds("ovelace"));
  EXPECT_EQ(listed().size(), 2);
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Attachments, AnySpellingOfBase64IsStoredOnceAndErased) {
  const std::string image = png(10, 10, 700);
  Strings messages;
  for (const uint16_t spelling : {0, 1, 3, 4, 8, 76 * 64 + 32, 64 * 64 + 16}) {
    messages.push_back(fmt::format(
        R"({{"role":"user","parts":[{{"inline_data":{{"mime_type":"image/png","data":"{}"}}}}]}})",
        spell_base64(image, Base64Spelling{spelling})));
    append({messages.back()});
    EXPECT_EQ(read().messages.back().value->bytes, messages.back());
  }
  EXPECT_EQ(std::set(messages.begin(), messages.end()).size(), messages.size());
  EXPECT_EQ(occurrences(whole(prompt(Format::kGemini)), base64(image)), messages.size());
  ASSERT_EQ(listed().size(), 1);
  database().forget({.context = kContext, .attachment = reference_to(listed()[0].id), .grace = {}});
  EXPECT_THAT(whole(prompt(Format::kGemini)), Not(HasSubstr("image/png")));
}

TEST_F(Attachments, AnInlineTextFileIsSoughtAndChecked) {
  const auto file = [](std::string_view text) {
    return fmt::format(
        R"({{"role":"user","parts":[{{"inlineData":{{"mimeType":"text/plain","data":"{}"}}}}]}})",
        base64(text));
  };
  append({file("Ask ada@example.com")});
  EXPECT_THAT(prompt().text, HasSubstr("Ask ada@example.com"));
  database().forget({.context = kContext, .text = "ada@example.com", .grace = {}});
  EXPECT_THAT(prompt().text, Not(HasSubstr("ada@")));
  for (const char* rule : {"detect: {email: refuse}", "detect: {email: forget}"}) {
    use_policy(rule);
    EXPECT_THROW(append({file("bo@example.com")}), Error);
    EXPECT_THROW(upload("Ask bo@example.com", "a.txt"), Error);
  }
}

TEST_F(Attachments, AreSentByTheirIdAndStayBase64InACallOrItsResult) {
  const std::string image = png(10, 10);
  append(
      {fmt::format(R"({{"role":"user","content":[{{"type":"attachment","id":"{}"}}]}})",
                   upload(image)),
       fmt::format(
           R"({{"role":"assistant","content":[{{"type":"tool_use","id":"a","name":"f","input":{{"x":"{}"}}}}]}})",
           base64(image)),
       result("a", base64(image))});
  for (const Format format : std::span(kFormats).subspan(1))
    EXPECT_EQ(occurrences(whole(prompt(format)), base64(image)), 3) << name_of(format);
}

TEST_F(Attachments, AnImageThatIsCutShortIsRefused) {
  const std::string start = png(10, 10) + "\1\1\1\1IDAT" + std::string(7'000'000, 'x');
  EXPECT_THROW(upload(start), Error);
  EXPECT_THAT(upload(start + "IEND"), HasSubstr("ctxvc:"));
  EXPECT_THAT(upload("BM....", "old.bmp"), HasSubstr("ctxvc:"));
}

TEST_F(Attachments, AnUploadInPartsCanExpectANewContext) {
  AttachRequest request{kContext, {.expect = "none"}, "Some ", "", /*more=*/true};
  const std::string handle = std::get<Attached>(database().attach(request)).upload;
  request.upload = handle;
  request.more = false;
  EXPECT_TRUE(std::holds_alternative<Attached>(database().attach(request)));
}

TEST_F(Attachments, GoWithTheirLastMessageButOutliveAMerge) {
  const MessageId first = write({.append = {inline_image(photo_)}}).message_ids.at(0);
  branch("try");
  const MessageId second =
      write({.options = {.branch = "try"}, .append = {inline_image(photo_)}}).message_ids.at(0);
  write({.remove_messages = {first}});
  EXPECT_THAT(listed(), IsEmpty());
  committed(try_merge("try"));
  delete_branch("try");
  const auto trim = [&] {
    clock_.advance(48h);
    say("Later");
    database().retain(RetentionRule{.prefix = std::string(kContext), .trim_after = 24h}, false);
    database().collect_garbage();
  };
  trim();
  EXPECT_EQ(read().messages.at(0).value->bytes, inline_image(photo_));
  write({.remove_messages = {second}});
  trim();
  EXPECT_EQ(copies_of(photo_), 0);
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Attachments, TravelInBundlesAndSoDoesTheirErasure) {
  const std::string id = upload(photo_, "photo.png");
  set({.key = "colour", .value = "1", .derived_from = {id}});
  const auto copy = [&] {
    const std::string bytes = database().send_bundle(kContext, "", false, "").data;
    std::get<bundle::Unbundled>(database().unbundle({.bytes = bytes, .context = "copy"}));
  };
  copy();
  EXPECT_EQ(download(id, "copy"), photo_);
  database().forget({.context = kContext, .attachment = id, .grace = {}});
  copy();
  EXPECT_EQ(copies_of(photo_), 0);
  EXPECT_THAT(damage(), IsEmpty());
}

}  // namespace

}  // namespace ctxvc::testing
