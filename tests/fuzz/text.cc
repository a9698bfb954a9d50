// The targets whose parsers need no store.

#include <capnp/message.h>
#include <fmt/format.h>

#include <map>
#include <sstream>

#include "base/json.h"
#include "base/json_view.h"
#include "base/time.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/detectors.h"
#include "engine/text/redaction/redactor.h"
#include "messages/call/essence.h"
#include "messages/call/request.h"
#include "messages/call/streamed_reply.h"
#include "messages/transcript/reader.h"
#include "rpc/wire/json_form.h"
#include "rpc/wire/operations.h"
#include "tests/fuzz/target.h"

namespace ctxvc::testing::fuzz {
namespace {

using json::View;

// Puts a value together again from what the view shows of it.
std::string rebuilt(View value) {
  if (value.is_string()) return json::quote(value.text());
  if (!value.is_array() && !value.is_object()) return std::string(value.raw());
  std::string parts;
  for (const View element : value.elements()) parts += rebuilt(element) + ',';
  for (const auto& [key, member] : value.members()) {
    parts += json::quote(key) + ':' + rebuilt(member) + ',';
  }
  if (!parts.empty()) parts.pop_back();
  return value.is_array() ? '[' + parts + ']' : '{' + parts + '}';
}

std::string with_cuts(std::string value, const std::vector<privacy::Redaction::Cut>& cuts) {
  for (auto cut = cuts.rbegin(); cut != cuts.rend(); ++cut) {
    value.replace(cut->offset, cut->length, cut->replacement);
  }
  return value;
}

void check_cutting(const std::vector<std::string>& texts, std::string_view value) {
  const privacy::Redactor redactor(texts);
  const auto left = redactor.redact(value);
  if (!left) return;
  EXPECT_FALSE(redactor.redact(left->bytes)) << left->bytes;
  EXPECT_EQ(with_cuts(std::string(value), left->cuts), left->bytes);
  EXPECT_TRUE(is_utf8(left->bytes));
  if (!json::check(value)) expect_json(left->bytes);
}

std::string json_form(capnp::StructSchema schema, std::string_view document) {
  capnp::MallocMessageBuilder message;
  const auto request = message.initRoot<capnp::DynamicStruct>(schema);
  wire::from_json(document, "the request", request);
  return wire::to_json(request.asReader());
}

class Conversations final : public transcript::Sink {
 public:
  explicit Conversations(std::string_view file) : file_(file) {
    std::istringstream stream((std::string(file)));
    transcript::read(stream, "chat", *this);
  }

  void on_run(transcript::Run run) override {
    EXPECT_FALSE(run.messages.empty());
    EXPECT_FALSE(run.conversation.empty());
    std::vector<std::string>& kept = messages[run.conversation];
    if (run.position == 0) kept.clear();  // Two records may have one id.
    EXPECT_EQ(run.position, kept.size());
    for (const std::string& message : run.messages) {
      ASSERT_NO_FATAL_FAILURE(expect_json(message));
      EXPECT_TRUE(View(message).is_object()) << message;
      kept.push_back(json::minify(message));
    }
  }
  void on_problem(const transcript::Problem& problem) override {
    EXPECT_THAT(problem.line, ::testing::AllOf(::testing::Ge(1), ::testing::Le(file_.size() + 1)));
  }
  void on_progress(uint64_t bytes_read) override { EXPECT_LE(bytes_read, file_.size()); }

  std::map<std::string, std::vector<std::string>> messages;

 private:
  std::string_view file_;
};

}  // namespace

void check_json(std::string_view input) {
  const std::string quoted = json::quote(input);
  ASSERT_NO_FATAL_FAILURE(expect_json(quoted));
  EXPECT_TRUE(!is_utf8(input) || View(quoted).text() == input) << quoted;
  if (const auto problem = json::check(input)) {
    EXPECT_LE(problem->offset, input.size());
    EXPECT_GE(json::locate(input, problem->offset).column, 1);
    return;
  }
  EXPECT_TRUE(is_utf8(input));
  const std::string small = json::minify(input);
  ASSERT_NO_FATAL_FAILURE(expect_json(small));
  EXPECT_EQ(json::minify(small), small);
  EXPECT_EQ(json::minify(json::indent(input)), small);
  const std::string again = rebuilt(View(input));
  ASSERT_NO_FATAL_FAILURE(expect_json(again));
  EXPECT_EQ(rebuilt(View(small)), again);
  EXPECT_TRUE(json::equivalent(View(input), View(again))) << again;
}

// The text to forget is on the first line, and the stored value follows.
void check_redaction(std::string_view input) {
  const auto [text, value] = split_line(input);
  if (text.empty() || !is_utf8(input)) return;
  check_cutting({std::string(text)}, value);

  const std::string prose = json::quote(fmt::format("see {} here", text));
  const std::string folded = text::fold(text, text::Spacing::kNone);
  if (kForgotten.find(folded) == std::string::npos) {
    EXPECT_TRUE(privacy::Redactor({std::string(text)}).redact(prose)) << prose;
  }

  std::vector<std::string> detected;
  for (const auto& detection : privacy::detect(value, privacy::Detectors().set())) {
    EXPECT_TRUE(privacy::Redactor({detection.text}, privacy::Bounds::kInsideWords).redact(value))
        << detection.text;
    detected.push_back(detection.text);
  }
  if (!detected.empty()) check_cutting(detected, value);
}

// The operation's name is on the first line, and its request follows.
void check_reply(std::string_view input) {
  using messages::Format;
  for (const Format api : {Format::kOpenai, Format::kAnthropic, Format::kResponses}) {
    const auto relayed = [&](size_t piece_bytes) {
      messages::StreamedReply stream(api);
      std::string passed;
      for (size_t at = 0; at < input.size(); at += piece_bytes)
        passed += stream.take(input.substr(at, piece_bytes));
      stream.close();
      EXPECT_EQ(passed + stream.release(), input);
      return stream.reply();
    };
    const messages::CallReply whole = relayed(input.size() + 1);
    EXPECT_EQ(relayed(3).messages, whole.messages);
    for (const messages::CallReply& each : {whole, messages::CallReply::read(input, api, 200)}) {
      expect_json(each.outcome());
      for (const std::string& message : each.messages)
        expect_json(messages::essence_of(json::View(message)));
    }
    if (json::check(input)) continue;
    if (const auto request =
            unless_refused([&] { return messages::CallRequest::split(json::View(input), api); }))
      expect_json(request->join());
  }
}

void check_request(std::string_view input) {
  static const std::vector<wire::Operation> kOperations = wire::list_operations();
  const auto parts = split_line(input);
  const auto operation = std::ranges::find(kOperations, parts.first, &wire::Operation::name);
  if (operation == kOperations.end()) return;
  const capnp::StructSchema schema = operation->method.getParamType();
  if (const auto form = unless_refused([&] { return json_form(schema, parts.second); })) {
    EXPECT_EQ(json_form(schema, *form), *form);
  }
}

void check_time(std::string_view input) {
  if (const auto time = unless_refused([&] { return parse_time(input); })) {
    EXPECT_EQ(parse_time(format_time(*time)), *time);
  }
  if (const auto duration = unless_refused([&] { return parse_duration(input); })) {
    EXPECT_TRUE(Duration::zero() <= *duration && *duration <= kDurationMax);
    EXPECT_EQ(parse_duration(format_duration(*duration)).count(), duration->count());
  }
}

void check_transcript(std::string_view input) {
  const auto read = unless_refused([&] { return Conversations(input).messages; });
  if (!read) return;
  EXPECT_FALSE(read->empty());
  if (without_bom(input) == input) {
    EXPECT_EQ(Conversations("\xEF\xBB\xBF" + std::string(input)).messages, *read);
  }
  for (const auto& [name, messages] : *read) {
    const std::string exported =
        fmt::format(R"({{"id":{},"messages":[{}]}})", json::quote(name), fmt::join(messages, ","));
    EXPECT_THAT(Conversations(exported).messages,
                ::testing::ElementsAre(::testing::Pair(name, messages)));
  }
}

}  // namespace ctxvc::testing::fuzz
