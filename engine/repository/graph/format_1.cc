#include "engine/repository/graph/format_1.h"

#include <absl/strings/str_replace.h>

#include <array>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::graph::format_1 {
namespace {

using json::Raw;
using json::View;

std::string from_typescript(View value);

std::string message_from_typescript(View message) {
  json::Object result;
  for (const auto& [key, value] : message.members())
    result.add(key, Raw{key == "lc" && value.raw() == "null" ? "\"d\"" : from_typescript(value)});
  return result.json();
}

// TypeScript's saver wrote {"$t": TYPE, "$v": CONTENT}.
std::string tagged_from_typescript(const std::string& type, View content) {
  constexpr auto kTags =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"undefined", "u"},
                                                                    {"bigint", "I"},
                                                                    {"date", "D"},
                                                                    {"bytes", "b"},
                                                                    {"message", "m"},
                                                                    {"snapshot", "sn"},
                                                                    {"set", "S"},
                                                                    {"map", "M"},
                                                                    {"object", "d"},
                                                                    {"regexp", "re"},
                                                                    {"error", "e"},
                                                                    {"langchain", "lc"},
                                                                    {"NaN", "n"},
                                                                    {"Infinity", "+"},
                                                                    {"-Infinity", "-"},
                                                                    {"-0", "-0"}});
  const std::string name = type == "number" ? content.text() : type;
  const auto* tag = std::ranges::find(kTags, name, [](const auto& it) { return it.first; });
  std::string inner = type == "message"     ? message_from_typescript(content)
                      : type == "langchain" ? std::string(content.raw())
                                            : from_typescript(content);
  // `forget` may have cut the type.
  if (tag == kTags.end()) return inner;
  return json::Object().add("$", tag->second).add("v", Raw{inner}).json();
}

std::string from_typescript(View value) {
  if (value.raw().find('$') == std::string_view::npos) return std::string(value.raw());
  if (value.is_array()) {
    json::Array result;
    for (const View each : value.elements()) result.add(Raw{from_typescript(each)});
    return result.json();
  }
  if (!value.is_object()) return std::string(value.raw());
  if (value["$t"]) return tagged_from_typescript(value["$t"].text(), value["$v"]);
  json::Object members;
  json::Array pairs;
  for (const auto& [key, member] : value.members()) {
    // A tool call's arguments are JSON within a string.
    const bool is_json = key == "arguments" && member.is_string() && !json::check(member.text());
    const std::string inner =
        is_json ? json::quote(from_typescript(View(member.text()))) : from_typescript(member);
    members.add(key, Raw{inner});
    pairs.add(json::Array().add(key).add(Raw{inner}));
  }
  return value["$"] ? json::Object().add("$", "d").add("v", pairs).json() : members.json();
}

// A counter from 100 on was a list of digits in base 100.
std::optional<int64_t> counter_in(View counter) {
  if (const auto number = counter.number(); number && counter.raw().find('.') == std::string::npos)
    return static_cast<int64_t>(std::clamp(*number, -1e18, 1e18));
  if (!counter.is_array()) return std::nullopt;
  uint64_t sum = 0;
  for (const View digit : counter.elements()) sum = 100 * sum + counter_in(digit).value_or(0);
  return static_cast<int64_t>(sum % 1000000000000000000);
}

// Python's saver counted versions back from the `newest`.
json::Object versions_in(View table, View newest_counter) {
  const std::optional<int64_t> newest = counter_in(newest_counter);
  json::Object versions;
  for (const auto& [name, each] : table.members()) {
    if (const auto counter = counter_in(each)) {
      versions.add(name, newest ? *newest - *counter : *counter);
    } else {
      versions.add(name, Raw{each.raw()});
    }
  }
  return versions;
}

// An id may have held a forgotten text by chance, and LangGraph needs it to be a UUID again.
std::string mended_id(View stored) {
  constexpr std::string_view kNil = "00000000-0000-0000-0000-000000000000";
  std::string id = stored.text();
  for (size_t at = 0; (at = id.find(kForgotten)) < kNil.size();) {
    id.erase(at, kForgotten.size());
    id.insert(at, kNil.substr(at, kNil.size() - std::min(kNil.size(), id.size())));
  }
  return id;
}

TaskWrites task_writes(View task, View path, View writes, bool is_typescript) {
  TaskWrites result{task.text(), path.text()};
  for (const View each : writes.elements()) {
    const View value = each.at_pointer("/1");
    if (!value) continue;
    result.writes.push_back({each.at_pointer("/0").text(),
                             is_typescript ? from_typescript(value) : std::string(value.raw())});
  }
  return result;
}

}  // namespace

View fields_in(std::string_view metadata) {
  const View all(metadata);
  const View fields = all["py"].number() ? all : all["lg"];
  return fields["cv"].is_object() ? fields : View();
}

void convert_checkpoint(const Context& context, Checkpoint& checkpoint) {
  const std::string metadata = std::exchange(checkpoint.texts, "");
  const View fields = fields_in(metadata);
  if (!fields) return;
  const bool is_python = static_cast<bool>(fields["py"]);
  const auto spelled = [&](std::string_view member) {
    return is_python ? std::string(fields[member].raw()) : from_typescript(fields[member]);
  };
  const View newest = fields["n"];
  json::Object seen;
  for (const auto& [node, table] : fields["vs"].members())
    seen.add(node, versions_in(table, newest));
  json::Object own_metadata;
  if (const auto step = counter_in(fields["s"])) own_metadata.add("step", *step);
  std::string ns;
  if (is_subgraph(context)) {
    ns = absl::StrReplaceAll(context.name().substr(context.name().rfind('/') + 1),
                             {{"%2F", "/"}, {"%25", "%"}});
  }
  const json::Object own_fields = json::Object()
                                      .add_if_any("v", Raw{fields["v"].raw()})
                                      .add("ts", fields["ts"].text())
                                      .add("channel_versions", versions_in(fields["cv"], newest))
                                      .add("versions_seen", seen)
                                      .add_if_any("updated_channels", Raw{fields["u"].raw()});
  checkpoint.record =
      json::Object()
          .add("id", mended_id(fields["id"]))
          .add_if_any("ns", ns)
          .add_if_any("parent", mended_id(fields[is_python ? "p" : "up"]))
          .add("fields", own_fields)
          .add("metadata", own_metadata)
          .add_if_any("has_messages", static_cast<bool>(fields[is_python ? "m" : "ms"]))
          .add_if_any("cuts", Raw{fields["k"].raw()})
          .add_if_any("is_typescript_1", !is_python)
          .json();
  checkpoint.texts = json::Object()
                         .add_if_any("md", Raw{spelled("md")})
                         .add_if_any("c", Raw{spelled("c")})
                         .add_if_any("x", Raw{spelled("x")})
                         .json();
}

std::vector<TaskWrites> writes_in_note(View note) {
  if (note["t"] && note["p"] && note["w"])
    return {task_writes(note["t"], note["p"], note["w"], false)};
  std::vector<TaskWrites> all;
  for (const View it : note["pw"].elements())
    all.push_back(task_writes(it.at_pointer("/0"), it.at_pointer("/1"), it.at_pointer("/2"), true));
  return all;
}

std::vector<TaskWrites> writes_in_metadata(std::string_view metadata) {
  const View fields = fields_in(metadata);
  std::vector<TaskWrites> all = writes_in_note(fields);
  for (const View note : fields["w"].elements())
    std::ranges::move(writes_in_note(note), std::back_inserter(all));
  return all;
}

std::string current_spelling(const Checkpoint& checkpoint, std::string_view json, bool is_message) {
  if (!checkpoint["is_typescript_1"]) return std::string(json);
  return is_message ? message_from_typescript(View(json)) : from_typescript(View(json));
}

std::string subgraph_context(std::string_view thread, std::string_view ns) {
  return fmt::format("{}/{}", thread,
                     absl::StrReplaceAll({ns.data(), ns.size()}, {{"%", "%25"}, {"/", "%2F"}}));
}

}  // namespace ctxvc::graph::format_1
