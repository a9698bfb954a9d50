#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "engine/anchors/finder.h"
#include "engine/anchors/stored.h"
#include "engine/policy/parse/reader.h"

namespace ctxvc::policy {
namespace {

constexpr size_t kPatternsMax = 32;
constexpr size_t kKeepMax = 1000;
constexpr size_t kTurnsMax = 1000;

constexpr const char* kActions =
    "add added book booked buy bought cancel canceled cancelled change changed charge charged "
    "confirm confirmed create created delete deleted deliver delivered exchange exchanged fix "
    "fixed "
    "modify modified order ordered pay paid refund refunded remove removed replace replaced "
    "reschedule return returned send sent ship shipped transfer update updated upgrade upgraded "
    "买 付款 支付 下单 预订 取消 修改 更改 确认 创建 删除 添加 退货 退款 换货 发货 发送 转账 更新 "
    "升级";
constexpr const char* kSentiment =
    "angry annoyed awful bad broken complain complaint disappointed frustrated furious glad great "
    "happy hate love perfect terrible unacceptable unhappy upset urgent worried wrong "
    "生气 失望 投诉 糟糕 讨厌 着急 担心 不满 满意 喜欢 高兴 太差 太好 坏了";

size_t count_within(const yaml::Node& map, std::string_view key, size_t least, size_t most,
                    size_t otherwise) {
  const yaml::Node* node = map.find(key);
  if (node == nullptr) return otherwise;
  if (node->count() < least || node->count() > most) {
    node->refuse(fmt::format("must be from {} to {}", least, most));
  }
  return node->count();
}

void mix(size_t& fingerprint, const std::string& text) {
  fingerprint = std::hash<std::string>()(fmt::format("{} {}", fingerprint, text));
}

Anchors::Shape read_shape(Reader& reader, const yaml::Node& node) {
  // A field's pattern can only match a whole value, so the checked text is compiled for searching.
  auto pattern = std::make_shared<const RE2>(reader.patterns.read(node).text(), RE2::Quiet);
  if (RE2::FullMatch("", *pattern)) node.refuse("matches an empty text; use + instead of *");
  return {checked_name(node, node.key()), std::move(pattern)};
}

anchors::Phrases read_words(const yaml::Node* list, const char* built_in, size_t& fingerprint) {
  std::vector<std::string> words;
  if (list == nullptr) {
    words = absl::StrSplit(built_in, ' ');
  } else {
    for (const yaml::Node& word : list->items()) {
      if (word.text().empty() || word.text().size() > anchors::kEntityBytesMax) {
        word.refuse(fmt::format("a word must have from 1 to {} bytes", anchors::kEntityBytesMax));
      }
      words.push_back(word.text());
    }
  }
  for (const std::string& word : words) mix(fingerprint, word);
  mix(fingerprint, "");
  return anchors::Phrases::of(words);
}

}  // namespace

void read_anchors(Reader& reader, const yaml::Node& section) {
  section.allow_keys({"patterns", "aliases", "time_zone", "keep", "results", "extract"});
  Anchors rules;
  if (const yaml::Node* patterns = section.find("patterns")) {
    if (patterns->entries().size() > kPatternsMax) {
      patterns->refuse(
          fmt::format("over the limit of {} patterns; join some with |", kPatternsMax));
    }
    for (const yaml::Node& node : patterns->entries()) {
      rules.patterns.push_back(read_shape(reader, node));
      mix(rules.fingerprint, node.text());
    }
  }
  if (const yaml::Node* key = section.find("aliases")) rules.aliases = read_name(*key);
  if (const yaml::Node* zone = section.find("time_zone")) {
    rules.time_zone = zone->text();
    if (!anchors::day_in(rules.time_zone, Time())) {
      zone->refuse(
          fmt::format("{} is not a time zone here; write it like Asia/Shanghai, which needs "
                      "tzdata, or '+08:00'",
                      in_quotes(rules.time_zone)));
    }
  }
  rules.keep = count_within(section, "keep", 0, kKeepMax, rules.keep);
  if (const yaml::Node* flag = section.find("results")) rules.reads_results = flag->boolean();
  if (const yaml::Node* flag = section.find("extract")) rules.extracts = flag->boolean();

  reader.policy.kinds.emplace(anchors::kKind, reader.policy.kinds.at("fact"));
  reader.policy.has_jobs = reader.policy.has_jobs || rules.keep > 0;
  reader.policy.anchors = std::make_shared<const Anchors>(std::move(rules));
}

void read_window(Reader& reader, const yaml::Node& section) {
  section.allow_keys({"whole", "shortened", "actions", "sentiment"});
  Window window;
  window.whole = count_within(section, "whole", 1, kTurnsMax, window.whole);
  window.shortened = count_within(section, "shortened", 0, kTurnsMax, window.shortened);
  window.actions = read_words(section.find("actions"), kActions, window.fingerprint);
  window.sentiment = read_words(section.find("sentiment"), kSentiment, window.fingerprint);
  reader.policy.rendering.window = std::make_shared<const Window>(std::move(window));
}

}  // namespace ctxvc::policy
