// The targets that read YAML.

#include "base/limits.h"
#include "base/yaml.h"
#include "engine/context/policy/policy.h"
#include "rpc/daemon/config.h"
#include "tests/fuzz/target.h"
#include "tests/support/all_sections.h"
#include "tests/support/files.h"

namespace ctxvc::testing::fuzz {
namespace {

// As `unless_refused`, for a refusal that must name its line.
template <typename Parse>
auto unless_placed(Parse parse) {
  return unless_refused([&] {
    try {
      return parse();
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), ::testing::ContainsRegex(", line [1-9][0-9]*: "));
      throw;
    }
  });
}

void try_accessors(const yaml::Node& node) {
  if (node.is_map() || node.is_list()) {
    for (const auto& child : node.is_map() ? node.entries() : node.items()) try_accessors(child);
    return;
  }
  unless_refused([&] { return node.count(); });
  unless_refused([&] { return node.size_bytes(); });
}

std::string as_saved_on_windows(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char byte : text) saved += byte == '\n' ? "\r\n" : std::string(1, byte);
  return saved;
}

}  // namespace

void check_yaml(std::string_view input) {
  const auto root = unless_placed([&] { return yaml::Node::parse(input, "file"); });
  if (!root) return;
  const std::string json = root->to_json();
  expect_json(json);
  try_accessors(*root);
  if (without_bom(input) == input && input.find('\r') == std::string_view::npos) {
    EXPECT_EQ(yaml::Node::parse(as_saved_on_windows(input), "file").to_json(), json);
  }
}

void check_policy(std::string_view input) {
  const auto parsed = unless_placed([&] { return *testing::all_sections().parse(input, "file"); });
  if (!parsed) return;
  const std::string schema = policy::fields_as_json_schema(*parsed);
  ASSERT_NO_FATAL_FAILURE(expect_json(schema));
  for (const policy::Field& field : parsed->fields) {
    EXPECT_EQ(parsed->field(field.key), &field);
    EXPECT_TRUE(json::View(schema)["properties"][field.key]) << schema;
    EXPECT_TRUE(field.kind.empty() || parsed->kinds.contains(field.kind)) << field.kind;
  }
  for (const policy::Task& task : parsed->tasks) {
    EXPECT_EQ(parsed->task(task.key), &task);
    for (const policy::Step& step : task.steps) {
      for (const std::string& next : step.next) EXPECT_TRUE(task.step_named(next)) << next;
      for (const auto& entry : step.set) expect_json(entry.second);
      EXPECT_TRUE(!step.deadline || task.step_named(step.deadline->to));
    }
  }
}

// The paths that a configuration names are not opened.
void check_config(std::string_view input) {
  const ScratchFolder folder;
  const auto config = unless_placed([&] { return read_config(folder.write("config", input)); });
  if (!config) return;
  EXPECT_GE(config->cache_bytes, limits::kMiB);
  EXPECT_GE(config->connections_max, 1);
  EXPECT_GT(config->http_timeout, Duration::zero());
  for (const std::string& path : {config->data, config->socket, config->tls.key}) {
    EXPECT_TRUE(path.empty() || path.starts_with('/')) << path;
  }
}

}  // namespace ctxvc::testing::fuzz
