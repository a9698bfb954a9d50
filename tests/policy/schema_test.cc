#include <gtest/gtest.h>

#include <set>
#include <sstream>

#include "base/error.h"
#include "base/json.h"
#include "tests/policy/world.h"
#include "tests/support/modules.h"

namespace ctxvc::policy {
namespace {

using Words = std::set<std::string>;

// The parser lists what it accepts when it meets a word like none of them.
Words parser_accepts(std::string yaml, std::string_view stranger) {
  constexpr std::string_view kLead = "use one of: ";
  Words words;
  try {
    policy_of(yaml.replace(yaml.find('@'), 1, stranger));
  } catch (const Error& error) {
    const std::string message = error.what();
    std::istringstream list(message.substr(message.find(kLead) + kLead.size()));
    for (std::string word; std::getline(list >> std::ws, word, ',');) words.insert(word);
  }
  return words;
}

// Whether the YAML starts with the section of a module that the build lacks.
bool needs_absent_module(std::string_view yaml) {
  const std::map<std::string_view, std::string_view> modules_by_section = {
      {"anchors", "anchors"},
      {"breaker", "rollouts"},
      {"compaction", "summaries"},
      {"learn", "learning"},
      {"sources", "sources"}};
  const auto found = modules_by_section.find(yaml.substr(0, yaml.find(':')));
  return found != modules_by_section.end() && !testing::has_module(found->second);
}

TEST(EditorsSchema, AgreesWithTheParser) {
  const std::map<std::string, std::string> places = {
      {"", "{@}"},
      {"layers", "fields: {@}"},
      {"field", "fields: {task: {a: {@}}}"},
      {"type", "fields: {task: {a: {type: @}}}"},
      {"requirement", "fields: {task: {a: {required: {@}}}}"},
      {"fetching", "sources: {s: {@}}"},
      {"kind", "kinds: {k: {@}}"},
      {"task", "tasks: {t: {@}}"},
      {"state", "tasks: {t: {states: {a: {@}}}}"},
      {"deadline", "tasks: {t: {states: {a: {deadline: {@}}}}}"},
      {"rule", "rules: [{@}]"},
      {"compaction", "compaction: {@}"},
      {"lesson", "learn: [{@}]"},
      {"breaker", "breaker: {@}"},
      {"hold", "holds: [{@}]"},
      {"condition", "rules: [{name: r, forbid: {@}}]"},
      {"trust", "rules: [{name: r, forbid: {fact: a, trust: @}}]"},
      {"source", "rules: [{name: r, forbid: {fact: a, source: @}}]"},
      {"render", "render: {@}"},
      {"window", "render: {window: {@}}"},
      {"anchors", "anchors: {@}"},
      {"layer_tokens", "render: {layer_tokens: {@}}"},
      {"detector", "render: {mask: [@]}"},
      {"detect", "detect: {@}"},
      {"action", "detect: {card: @}"}};
  const std::string text = testing::read_file(CTXVC_SOURCE_DIR "/schemas/policy.schema.json");
  ASSERT_FALSE(json::check(text));
  std::vector<json::Member> definitions = json::View(text)["$defs"].members();
  definitions.push_back({"", json::View(text)});
  size_t compared = 0;
  for (const auto& [name, definition] : definitions) {
    Words words;
    for (const auto& property : definition["properties"].members()) words.insert(property.key);
    for (const json::View choice : definition["enum"].elements()) words.insert(choice.text());
    if (words.empty()) continue;
    ASSERT_TRUE(places.contains(name)) << name;
    ++compared;
    if (needs_absent_module(places.at(name))) continue;
    if (name.empty()) std::erase_if(words, needs_absent_module);
    const char* stranger = definition["enum"] ? "zzzzzzzzzzzz" : "zzzzzzzzzzzz: 1";
    EXPECT_EQ(parser_accepts(places.at(name), stranger), words) << name;
  }
  EXPECT_EQ(compared, places.size());
}

TEST(ExportedSchema, HasTheFields) {
  const std::string schema = fields_as_json_schema(policy_of(R"(
fields:
  task:
    id: {pattern: 'a|b', required: true, description: Its "name"}
    n: {type: integer, min: 1, max: 9007199254740993}
    photos:
      type: list
      required: {when: {any: [{fact: n, above: 2, is_not: 7}, {not: {fact: id, exists: false}}]}}
    note: {required: {when: {fact: n, trust: inferred}}}
tasks: {t: {states: {open: , shut: }}}
)"));
  EXPECT_EQ(schema, json::minify(R"json({
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {
      "id": {"type": "string", "pattern": "^(?:a|b)$", "description": "Its \"name\""},
      "n": {"type": "integer", "minimum": 1, "maximum": 9007199254740993},
      "photos": {"type": "array"},
      "note": {},
      "t": {"type": "string", "enum": ["open", "shut"]}},
    "required": ["id"],
    "allOf": [{
      "if": {"anyOf": [
        {"required": ["n"],
         "properties": {"n": {"type": "number", "exclusiveMinimum": 2, "not": {"enum": [7]}}}},
        {"not": {"not": {"required": ["id"]}}}]},
      "then": {"required": ["photos"]}}]})json"));
}

}  // namespace
}  // namespace ctxvc::policy
