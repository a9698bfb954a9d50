#include "tests/fuzz/target.h"

#include "base/json.h"

namespace ctxvc::testing::fuzz {
namespace {

template <void (*Check)(std::string_view)>
std::unique_ptr<Target> stateless() {
  struct Stateless final : Target {
    void check(std::string_view input) override { Check(input); }
  };
  return std::make_unique<Stateless>();
}

constexpr Listing kTargets[] = {
    {"backup", make_backup},
    {"bundle", make_bundle},
    {"calls", make_calls},
    {"config", stateless<check_config>},
    {"http", make_http},
    {"json", stateless<check_json>},
    {"mcp", make_mcp},
    {"policy", stateless<check_policy>},
    {"prompt", make_prompt},
    {"redaction", stateless<check_redaction>},
    {"reply", stateless<check_reply>},
    {"request", stateless<check_request>},
    {"revision", make_revision},
    {"row", make_row},
    {"time", stateless<check_time>},
    {"transcript", stateless<check_transcript>},
    {"yaml", stateless<check_yaml>},
};

}  // namespace

std::span<const Listing> targets() { return kTargets; }

std::pair<std::string_view, std::string_view> split_line(std::string_view text) {
  const size_t end = text.find('\n');
  return {text.substr(0, end), end == std::string_view::npos ? "" : text.substr(end + 1)};
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) std::tie(lines.emplace_back(), text) = split_line(text);
  return lines;
}

std::string Edit::apply(std::string bytes) const {
  constexpr size_t kHeadBytes = 4;
  return bytes.replace((number(1) << 8 | number(2)) % (bytes.size() + 1), number(3),
                       input_.substr(std::min(kHeadBytes, input_.size())));
}

void expect_json(std::string_view text) {
  constexpr size_t kOuterLevelsMax = 64;
  const auto problem = json::check(text, kOuterLevelsMax);
  ASSERT_FALSE(problem) << problem->reason << " at " << problem->offset << " of " << text;
}

}  // namespace ctxvc::testing::fuzz
