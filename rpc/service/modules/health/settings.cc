#include "rpc/service/modules/health/parts.h"

namespace ctxvc::health {

namespace {

using namespace std::chrono_literals;

double read_bound(const yaml::Node& node, Figure figure) {
  if (figure == kAge) return std::chrono::duration<double>(node.duration()).count();
  if (node.text().ends_with('%') || !(node.number() >= 0 && node.number() <= 1))
    node.refuse("give a share from 0 to 1, such as 0.85 for 85%");
  return node.number();
}

void read_threshold(const yaml::Node& node, Figure figure, Threshold& threshold) {
  node.allow_keys({"aim", "alert"});
  auto& [aim, alert] = threshold;
  if (const auto* given = node.find("aim")) {
    aim = read_bound(*given, figure);
    // Loosen the default alert threshold if needed, so that meeting the aim raises no alert.
    if (alert) alert = is_higher_better(figure) ? std::min(*alert, aim) : std::max(*alert, aim);
  }
  if (const auto* given = node.find("alert")) {
    alert.reset();
    if (ascii_lower(given->text()) != "never") alert = read_bound(*given, figure);
  }
}

Settings read_health(const yaml::Node& node) {
  constexpr size_t kPrefixesMax = 32;
  node.allow_keys({"thresholds", "min_count", "window", "every", "prefixes"});
  Settings settings;
  if (const auto* thresholds = node.find("thresholds")) {
    const auto& names = kFigureNames;
    thresholds->allow_keys({names.begin(), names.end()});
    for (const Figure figure : kFigures) {
      if (const auto* given = thresholds->find(names.at(figure)))
        read_threshold(*given, figure, settings.thresholds.at(figure));
    }
  }
  if (const auto* count = node.find("min_count")) settings.count_min = count->count();
  if (const auto* window = node.find("window")) settings.window = read_between(*window, 5min, 24h);
  if (const auto* every = node.find("every")) settings.every = read_between(*every, 1s, 1h);
  if (const auto* prefixes = node.find("prefixes")) {
    if (prefixes->items().size() > kPrefixesMax)
      prefixes->refuse(fmt::format("give at most {}", kPrefixesMax));
    for (const yaml::Node& each : prefixes->items()) {
      const std::string& prefix = checked_prefix(each.text(), each);
      if (prefix.empty() || prefix.size() > 256 ||
          std::ranges::any_of(prefix, [](unsigned char c) { return c < ' '; })) {
        each.refuse("give 1 to 256 bytes on one line; the whole store is always watched");
      }
      if (std::ranges::count(settings.prefixes, prefix) == 0) settings.prefixes.push_back(prefix);
    }
  }
  return settings;
}

WebhookSettings read_webhook(const yaml::Node& node, const SettingsFile& file) {
  node.allow_keys({"url", "headers", "timeout"});
  WebhookSettings webhook{node.at("url").text()};
  if (!is_web_address(webhook.url))
    node.at("url").refuse("give the whole address, like https://HOST/alerts");
  webhook.headers = file.headers_in(node);
  if (const auto* timeout = node.find("timeout"))
    webhook.timeout = read_between(*timeout, 100ms, 1min);
  return webhook;
}

}  // namespace

void read_settings(const SettingsFile& file, TypeMap& settings) {
  if (const auto* node = file.root().find("health")) settings.put(read_health(*node));
  if (const auto* node = file.root().find("webhook")) settings.put(read_webhook(*node, file));
}

}  // namespace ctxvc::health
