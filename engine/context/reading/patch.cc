#include "engine/context/reading/patch.h"

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "engine/context/policy/parse/reader.h"

namespace ctxvc {
namespace {

constexpr size_t kConditionBytesMax = 4096;

struct Parsed {
  std::optional<policy::Condition> condition;
  size_t bytes = sizeof(Parsed);

  size_t memory_bytes() const { return bytes; }
};

size_t memory_bytes_of(const policy::Condition& condition) {
  constexpr size_t kPartBytes = 1024;
  constexpr size_t kPatternBytes = limits::kMiB / 8;
  const bool is_test = condition.form() == policy::Condition::Form::kTest;
  size_t bytes = is_test && condition.test().pattern ? kPatternBytes : kPartBytes;
  for (const policy::Condition& part : condition.parts()) bytes += memory_bytes_of(part);
  return bytes;
}

// JSON is valid YAML except for its escaped surrogate pairs, so this decodes those.
std::string as_yaml(std::string_view text) {
  if (json::check(text)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    if (text.starts_with("\\ud") || text.starts_with("\\uD")) {
      text.remove_prefix(json::unescape_one(text, out));
    } else {
      const size_t length = text.front() == '\\' ? 2 : 1;
      out += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return out;
}

yaml::Node node_of(std::string_view text, const std::string& what) {
  if (text.size() > kConditionBytesMax) {
    refuse("{} is over the limit of {} bytes; shorten it", what, kConditionBytesMax);
  }
  return yaml::Node::parse(as_yaml(text), what);
}

policy::Condition parse(std::string_view text, const std::string& what) {
  policy::Reader reader;
  return read_condition(reader, node_of(text, what));
}

}  // namespace

std::string checked_condition(std::string_view text, const std::string& what) {
  std::string stored = node_of(text, what).to_json();
  parse(stored, what);
  return stored;
}

std::shared_ptr<const policy::Condition> condition_at(Values& values, ValueId when) {
  const ValuePtr stored = values.get(when);
  if (stored->status != Value::Status::kPresent) return nullptr;
  const auto parsed = values.derived<Parsed>(when, "when", [&] {
    auto made = std::make_shared<Parsed>();
    try {
      made->bytes += memory_bytes_of(made->condition.emplace(parse(stored->bytes, "a condition")));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
    }
    return made;
  });
  if (!parsed->condition) return nullptr;
  return {parsed, &*parsed->condition};
}

}  // namespace ctxvc
