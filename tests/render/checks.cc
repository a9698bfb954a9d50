// The providers' rules, stated apart from the code that has to keep them.

#include "tests/render/checks.h"

#include <regex>
#include <set>

#include "base/json.h"
#include "engine/database/database.h"

namespace ctxvc::testing {
namespace {

using json::View;

bool is_name(const std::string& text, size_t size_max) {
  static const std::regex kName("[a-zA-Z0-9_-]+");
  return text.size() <= size_max && std::regex_match(text, kName);
}

void expect_only(View object, const std::set<std::string>& keys) {
  for (const auto& member : object.members()) EXPECT_TRUE(keys.contains(member.key)) << member.key;
}

void expect_unicode(View value) {
  EXPECT_TRUE(is_utf8(value.text()));
  for (const View element : value.elements()) expect_unicode(element);
  for (const auto& member : value.members()) expect_unicode(member.value);
}

// These two return the text that the model reads.
Strings check_openai(const Prompt& prompt) {
  Strings texts;
  std::set<std::string> waiting;
  for (const std::string& each : prompt.messages) {
    const View message(each);
    const std::string role = message["role"].text();
    const View content = message["content"];
    texts.push_back(content.text());
    if (role == "tool") {
      expect_only(message, {"role", "content", "tool_call_id"});
      EXPECT_EQ(waiting.erase(message["tool_call_id"].text()), 1) << each;
      EXPECT_TRUE(content.is_string());
      continue;
    }
    EXPECT_TRUE(waiting.empty()) << each;
    EXPECT_THAT(role, ::testing::AnyOf("system", "user", "assistant"));
    expect_only(message, {"role", "content", "name", role == "assistant" ? "tool_calls" : ""});
    for (const View call : message["tool_calls"].elements()) {
      EXPECT_TRUE(is_name(call["id"].text(), 40) && waiting.insert(call["id"].text()).second);
      EXPECT_TRUE(is_name(call["function"]["name"].text(), 64));
      EXPECT_TRUE(call["function"]["arguments"].is_string());
      texts.push_back(call["function"]["arguments"].text());
    }
    for (const View block : content.elements()) texts.push_back(block["text"].text());
    EXPECT_TRUE(content.is_string() || !waiting.empty() ||
                (role == "user" && occurrences(each, R"("type":"image_url")") > 0))
        << each;
  }
  EXPECT_TRUE(waiting.empty());
  return texts;
}

Strings check_anthropic(const Prompt& prompt) {
  Strings texts = {prompt.system};
  std::set<std::string> waiting;
  std::set<std::string> used;
  for (size_t i = 0; i < prompt.messages.size(); ++i) {
    const View message(prompt.messages[i]);
    expect_only(message, {"role", "content"});
    EXPECT_EQ(message["role"].text(), i % 2 == 0 ? "user" : "assistant");
    const std::vector<View> blocks = message["content"].elements();
    EXPECT_FALSE(blocks.empty());
    for (const View block : blocks) {
      const std::string type = block["type"].text();
      if (type == "tool_result") {
        EXPECT_EQ(waiting.erase(block["tool_use_id"].text()), 1) << message.raw();
        texts.push_back(block["content"].text());
      } else if (i % 2 == 0) {
        EXPECT_TRUE(waiting.empty()) << message.raw();
        EXPECT_THAT(type, ::testing::AnyOf("text", "image"));
      }
      if (type == "tool_use") {
        const std::string id = block["id"].text();
        EXPECT_TRUE(is_name(id, 64) && used.insert(id).second && waiting.insert(id).second) << id;
        EXPECT_TRUE(is_name(block["name"].text(), 64) && block["input"].is_object());
        texts.emplace_back(block["input"].raw());
      } else if (type == "text") {
        const std::string text = texts.emplace_back(block["text"].text());
        const size_t last = text.find_last_not_of(" \t\r\n");
        EXPECT_TRUE(last != std::string::npos && (i % 2 == 0 || last == text.size() - 1)) << text;
      } else if (type == "thinking") {
        EXPECT_FALSE(block["signature"].text().empty());
        EXPECT_THAT(blocks.front()["type"].text(), HasSubstr("thinking"));
        EXPECT_NE(blocks.back()["type"].text(), "thinking");
        texts.push_back(block["thinking"].text());
      }
    }
    EXPECT_TRUE(i % 2 == 1 || waiting.empty()) << message.raw();
  }
  EXPECT_TRUE(waiting.empty());
  return texts;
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
  size_t tokens = 3 * prompt.messages.size();
  for (const auto& text :
       format == Format::kOpenai ? check_openai(prompt) : check_anthropic(prompt)) {
    tokens += database().renderer().tokenizer.count(text);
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
