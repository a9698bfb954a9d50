#include <absl/strings/str_split.h>

#include "engine/context/policy/parse/reader.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::policy {

namespace {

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

entities::Phrases read_words(const yaml::Node* list, const char* built_in, size_t& fingerprint) {
  std::vector<std::string> words;
  if (list == nullptr) {
    words = absl::StrSplit(built_in, ' ');
  } else {
    for (const yaml::Node& word : list->items()) {
      if (word.text().empty() || word.text().size() > entities::kEntityBytesMax) {
        word.refuse(fmt::format("a word must have from 1 to {} bytes", entities::kEntityBytesMax));
      }
      words.push_back(word.text());
    }
  }
  for (const std::string& word : words) mix(fingerprint, word);
  mix(fingerprint, "");
  return entities::Phrases::of(words);
}

}  // namespace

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
