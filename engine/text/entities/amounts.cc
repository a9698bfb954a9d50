// Finds sums of money. Their digits are kept as text, so that no amount is rounded.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "engine/text/entities/scan.h"

namespace ctxvc::entities {
namespace {

// Several currencies share $ and ¥, so those stay as they are.
std::string currency_named(std::string_view name) {
  constexpr auto kNames =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"us$", "USD"},
                                                                    {"hk$", "HKD"},
                                                                    {"€", "EUR"},
                                                                    {"£", "GBP"},
                                                                    {"￥", "¥"},
                                                                    {"dollar", "$"},
                                                                    {"euro", "EUR"},
                                                                    {"yuan", "CNY"},
                                                                    {"rmb", "CNY"},
                                                                    {"yen", "JPY"},
                                                                    {"元", "CNY"},
                                                                    {"块", "CNY"},
                                                                    {"人民币", "CNY"},
                                                                    {"美", "USD"},
                                                                    {"欧", "EUR"},
                                                                    {"英", "GBP"},
                                                                    {"日", "JPY"},
                                                                    {"港", "HKD"}});
  const std::string lower = ascii_lower(name);
  for (const auto& [start, code] : kNames) {
    if (lower.starts_with(start)) return std::string(code);
  }
  return std::string(name);
}

size_t zeros_in(std::string_view scale) {
  constexpr auto kScales = std::to_array<std::pair<std::string_view, size_t>>({{"k", 3},
                                                                               {"thousand", 3},
                                                                               {"千", 3},
                                                                               {"万", 4},
                                                                               {"m", 6},
                                                                               {"million", 6},
                                                                               {"亿", 8},
                                                                               {"mn", 6},
                                                                               {"mln", 6},
                                                                               {"bn", 9},
                                                                               {"bln", 9},
                                                                               {"billion", 9}});
  const std::string lower = ascii_lower(scale);
  for (const auto& [name, zeros] : kScales) {
    if (lower == name) return zeros;
  }
  return 0;
}

std::optional<Entity> amount(std::string_view number, std::string_view scale,
                             std::string_view currency) {
  static const RE2 kWithPoint(R"((\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.(\d+))?)");
  static const RE2 kWithComma(R"((\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?)");
  static const RE2 kEitherWay(R"([1-9]\d{0,2}\.\d{3})");
  std::string whole;
  std::string fraction;
  if (!RE2::FullMatch(number, kWithPoint, &whole, &fraction) &&
      !RE2::FullMatch(number, kWithComma, &whole, &fraction)) {
    return std::nullopt;
  }
  std::erase_if(whole, [](char c) { return c == ',' || c == '.'; });
  const size_t zeros = zeros_in(scale);
  fraction.resize(std::max(fraction.size(), zeros), '0');
  whole += fraction.substr(0, zeros);
  whole.erase(0, std::min(whole.find_first_not_of('0'), whole.size() - 1));
  return Entity{.kind = Entity::Kind::kAmount,
                .type = "amount",
                .value = fmt::format("{}{}{} {}", whole, fraction.size() > zeros ? "." : "",
                                     fraction.substr(zeros), currency_named(currency)),
                .confidence = RE2::FullMatch(number, kEitherWay) ? kDoubtful : kCertain};
}

// 块 means "yuan" but also "pieces", so such an amount is doubtful. 一块 means "together".
std::optional<Entity> doubting_pieces(std::optional<Entity> entity, const Groups& match) {
  if (match[0] == "一块") return std::nullopt;
  if (entity && match[0].ends_with("块")) entity->confidence = kDoubtful;
  return entity;
}

}  // namespace

void find_amounts(std::string_view text, std::vector<Entity>& found) {
  constexpr std::string_view kNumber = R"((\d+(?:[.,]\d+)*))";
  constexpr std::string_view kScale =
      R"((?: ?((?i:k|m|[mb]l?n|thousand|million|billion)\b|千|万|亿))?)";
  constexpr std::string_view kCodes = "USD|EUR|GBP|CNY|RMB|JPY|HKD|CAD|AUD|CHF|INR";
  constexpr std::string_view kChinese = "美元|美金|欧元|英镑|日元|港元|港币|人民币|元|块钱|块";
  constexpr std::string_view kGap = R"([ \x{A0}]?)";
  static const RE2 kBefore(
      fmt::format(R"((\b(?:US|HK)\$|[$€£¥￥]|\b(?:{})){}{}{})", kCodes, kGap, kNumber, kScale));
  static const RE2 kAfter(fmt::format(R"(\b{}{}{}((?:{}|(?i:dollars?|euros?|yuan|yen))\b|€|{}))",
                                      kNumber, kScale, kGap, kCodes, kChinese));
  static const RE2 kInWords(
      fmt::format("([一二两三四五六七八九十][零一二两三四五六七八九十百千万]*)({})", kChinese));
  scan(
      text, kBefore, [](const Groups& it) { return amount(it[2], it[3], it[1]); }, found);
  scan(
      text, kAfter,
      [](const Groups& it) { return doubting_pieces(amount(it[1], it[2], it[3]), it); }, found);
  scan(
      text, kInWords,
      [](const Groups& it) {
        const auto number = whole_number(it[1]);
        return doubting_pieces(number ? amount(std::to_string(*number), "", it[2]) : std::nullopt,
                               it);
      },
      found);
}

}  // namespace ctxvc::entities
