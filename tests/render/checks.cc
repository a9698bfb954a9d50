#include "tests/render/checks.h"

#include <absl/strings/escaping.h>

#include <random>

#include "base/json.h"
#include "engine/database/database.h"
#include "messages/read/message.h"

namespace ctxvc::testing {
namespace {

using json::View;

void expect_unicode(View value) {
  EXPECT_TRUE(is_utf8(value.text()));
  for (const View element : value.elements()) expect_unicode(element);
  for (const auto& member : value.members()) expect_unicode(member.value);
}

// Each call is answered before the next message of another kind, and each result has its call. The
// providers' other rules are in tests/providers.
void expect_paired(const Prompt& prompt) {
  std::vector<std::string> waiting;
  for (const std::string& message : prompt.messages) {
    const messages::Parts parts = messages::read_parts(View(message));
    for (const messages::Part& part : parts.list) {
      if (part.kind == messages::Part::Kind::kCall) {
        EXPECT_TRUE(part.id.empty() || part.is_whole || std::ranges::count(waiting, part.id) == 0)
            << message;
        waiting.push_back(part.id);
      } else if (part.kind == messages::Part::Kind::kResult) {
        ASSERT_FALSE(waiting.empty()) << message;
        EXPECT_EQ(waiting.front(), part.id) << message;
        waiting.erase(waiting.begin());
      } else if (part.speaker != messages::Speaker::kAssistant) {
        EXPECT_TRUE(waiting.empty()) << message;
      }
    }
  }
  EXPECT_TRUE(waiting.empty());
}

}  // namespace

void RenderTest::append(const Strings& messages, std::string_view context) {
  write({.context = context, .append = {messages.begin(), messages.end()}});
}

void RenderTest::use_policy(std::string_view yaml, std::string_view context) {
  committed(database().set_policy(context, yaml, "", {}));
}

Prompt RenderTest::prompt(Format format, size_t budget, std::string_view context) {
  SCOPED_TRACE(
      fmt::format("{} as {} in {}", context, render::kFormatNames.at(raw(format)), budget));
  Prompt prompt = std::get<Prompt>(database().render(context, "", {budget, format}));
  EXPECT_LE(prompt.tokens, budget);
  const auto& spent = prompt.spent;
  EXPECT_LE(spent.summaries + spent.facts + spent.history, prompt.tokens);
  EXPECT_TRUE(is_utf8(whole(prompt)));
  EXPECT_FALSE(json::check(prompt.receipt));
  if (format == Format::kXml) {
    EXPECT_EQ(prompt.tokens, database().renderer().tokenizer.count(prompt.text));
    return prompt;
  }
  EXPECT_FALSE(prompt.messages.empty());
  for (const std::string& message : prompt.messages) {
    EXPECT_FALSE(json::check(message)) << message;
    expect_unicode(View(message));
  }
  expect_paired(prompt);
  size_t tokens = 3 * prompt.messages.size();
  for (const std::string& message : prompt.messages) {
    for (const messages::Part& part : messages::read_parts(View(message)).list) {
      if (!part.is_whole) tokens += database().renderer().tokenizer.count(part.text);
    }
  }
  EXPECT_LE(tokens, prompt.tokens);
  return prompt;
}

std::optional<Prompt> RenderTest::try_prompt(Format format, size_t budget,
                                             std::string_view context) {
  try {
    return prompt(format, budget, context);
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("the prompt needs"));
    return std::nullopt;
  }
}

std::string said(std::string_view role, std::string_view text) {
  return fmt::format(R"({{"role":"{}","content":{}}})", role, json::quote(text));
}

std::string calling(const Strings& ids) {
  std::string calls;
  for (const std::string& id : ids) {
    calls += fmt::format(
        R"({}{{"id":{},"type":"function","function":{{"name":"look","arguments":"{{}}"}}}})",
        calls.empty() ? "" : ",", json::quote(id));
  }
  return fmt::format(R"({{"role":"assistant","content":null,"tool_calls":[{}]}})", calls);
}

std::string result(std::string_view id, std::string_view text) {
  return fmt::format(R"({{"role":"tool","tool_call_id":{},"content":{}}})", json::quote(id),
                     json::quote(text));
}

std::string png(uint32_t width, uint32_t height, size_t bytes, unsigned seed) {
  std::string file("\x89PNG\r\n\x1A\n\0\0\0\rIHDR", 16);
  for (const uint32_t side : {width, height}) {
    for (const int shift : {24, 16, 8, 0}) file += static_cast<char>(side >> shift);
  }
  file.append("\x08\0\0\0\0crc.\0\0\0\1IDAT", 17);
  for (std::mt19937 random(seed); file.size() < bytes;) file += static_cast<char>(random());
  return file;
}

std::string base64(std::string_view bytes) { return absl::Base64Escape(std::string(bytes)); }

std::string showing(std::string_view text, std::string_view image_url) {
  return fmt::format(
      R"({{"role":"user","content":[{{"type":"text","text":{}}},{{"type":"image_url","image_url":{{"url":"{}"}}}}]}})",
      json::quote(text), image_url);
}

std::string words(size_t count, char letter) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += fmt::format("{}{}{}", i == 0 ? "" : " ", letter, i);
  return text;
}

std::string whole(const Prompt& prompt) {
  std::string bytes = prompt.text + prompt.system;
  for (const std::string& message : prompt.messages) bytes += message;
  return bytes;
}

size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

}  // namespace ctxvc::testing
