// Shapes with much in one state: facts, messages, or bytes in a value.

#include <fmt/format.h>

#include <random>

#include "base/text.h"
#include "bench/scale/context_rows.h"
#include "bench/scale/site.h"

namespace ctxvc::bench {
namespace {

constexpr size_t kFactsPerCommit = 100;
constexpr size_t kMessagesPerImport = 5000;
constexpr const char* kWideSentence = "The parcel left the depot on Tuesday and is due by noon.";

// Each becomes a commit of its own.
void import_messages(Site& site, std::span<const std::string> messages) {
  for (size_t at = 0; at < messages.size(); at += kMessagesPerImport) {
    const auto run = messages.subspan(at, std::min(kMessagesPerImport, messages.size() - at));
    site.call({"import", fmt::format(R"({{"context":"c","position":{},"messages":[{}]}})", at + 1,
                                     fmt::join(run, ","))});
  }
}

std::string message_of(size_t position, std::string_view text) {
  return fmt::format(R"({{"role":"{}","content":"{}"}})", position % 2 == 0 ? "user" : "assistant",
                     text);
}

void define_words(Site& site, std::string once, std::string often) {
  site.define("word", std::move(once));
  site.define("common", std::move(often));
}

// From 0 to `count`, and the lower the likelier, as with the words of a language.
size_t skewed(std::mt19937& random, size_t count) { return random() % (1 + random() % count); }

std::string english(std::mt19937& random, size_t bytes) {
  constexpr auto kSyllables = std::to_array<std::string_view>(
      {"re", "ta", "in", "or", "de", "mo", "su", "la", "pe", "ki", "ver", "tion", "ba", "ch"});
  std::string text;
  while (text.size() < bytes) {
    for (size_t n = skewed(random, 4) + 1; n > 0; --n) {
      text += kSyllables.at(skewed(random, kSyllables.size()));
    }
    text += random() % 12 == 0 ? ". " : " ";
  }
  return text;
}

std::string chinese(std::mt19937& random, size_t characters) {
  constexpr char32_t kFirstIdeograph = U'一';
  std::string text;
  for (size_t i = 0; i < characters; ++i) {
    append_utf8(text, kFirstIdeograph + static_cast<char32_t>(skewed(random, 3000)));
    if (random() % 12 == 0) text += "，";
  }
  return text + "。";
}

}  // namespace

std::vector<Row> many_facts(Site& site, size_t size) {
  begin_context(site);
  for (size_t at = 0; at < size; at += kFactsPerCommit) {
    std::vector<std::string> facts;
    for (size_t i = at; i < std::min(at + kFactsPerCommit, size); ++i) {
      facts.push_back(fmt::format(R"("item/{}":{{"value":"Crate {} is on shelf {}{}"}})", i, i * 7,
                                  i % 97, i == size / 2 ? " by the zeppelin" : ""));
    }
    site.call({"commit", fmt::format(R"({{"context":"c","set":{{{}}}}})", fmt::join(facts, ","))});
  }
  define_words(site, "zeppelin", "shelf");
  return context_rows(site, kWideSentence);
}

std::vector<Row> many_messages(Site& site, size_t size) {
  begin_context(site);
  // A thread with a system prompt for each conversation would fit no budget.
  std::vector<std::string> messages = site.corpus().thread("c", size).messages;
  for (std::string& message : messages) {
    if (message.starts_with(R"({"role":"system")")) message = message_of(0, kWideSentence);
  }
  messages.front() = message_of(0, "Where is the zeppelin?");
  import_messages(site, messages);
  define_words(site, "zeppelin", "parcel");
  return context_rows(site, kWideSentence);
}

std::vector<Row> large_values(Site& site, size_t size) {
  begin_context(site);
  std::mt19937 random(size);
  import_messages(site, std::vector{message_of(0, english(random, size) + " zeppelin")});
  define_words(site, "zeppelin", "re");
  return context_rows(site, english(random, size));
}

std::vector<Row> chinese_text(Site& site, size_t size) {
  begin_context(site);
  std::mt19937 random(size);
  std::vector<std::string> messages = {message_of(0, "飞艇在哪里？")};
  for (size_t i = 1; i < size; ++i) {
    messages.push_back(message_of(i, chinese(random, 20 + random() % 300)));
  }
  import_messages(site, messages);
  define_words(site, "飞艇", "一");
  return context_rows(site, chinese(random, 100));
}

}  // namespace ctxvc::bench
