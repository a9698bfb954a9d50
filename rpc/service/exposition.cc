#include "rpc/service/exposition.h"

#include <fmt/core.h>

#include <algorithm>

namespace ctxvc {

void Histogram::observe(std::chrono::duration<double> time) {
  ++counts_.at(std::ranges::lower_bound(kBoundsSeconds, time.count()) - kBoundsSeconds.begin());
  sum_seconds_ += time.count();
}

Exposition& Exposition::counter(std::string_view name, std::string_view help) {
  return start("counter", name, help);
}

Exposition& Exposition::gauge(std::string_view name, std::string_view help) {
  return start("gauge", name, help);
}

Exposition& Exposition::histogram(std::string_view name, std::string_view help) {
  return start("histogram", name, help);
}

Exposition& Exposition::sample(double value, std::string_view labels) {
  line("", labels, value);
  return *this;
}

Exposition& Exposition::sample(const Histogram& times, std::string_view labels) {
  const auto& bounds = Histogram::kBoundsSeconds;
  double count = 0;
  for (size_t i = 0; i < times.counts_.size(); ++i) {
    count += times.counts_[i];
    const std::string bound = i < bounds.size() ? fmt::format("{}", bounds[i]) : "+Inf";
    line("_bucket", fmt::format(R"({}{}le="{}")", labels, labels.empty() ? "" : ",", bound), count);
  }
  line("_sum", labels, times.sum_seconds_);
  line("_count", labels, count);
  return *this;
}

Exposition& Exposition::start(std::string_view type, std::string_view name, std::string_view help) {
  family_ = name;
  text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  return *this;
}

void Exposition::line(std::string_view suffix, std::string_view labels, double value) {
  text_ += labels.empty() ? fmt::format("{}{} {}\n", family_, suffix, value)
                          : fmt::format("{}{}{{{}}} {}\n", family_, suffix, labels, value);
}

}  // namespace ctxvc
