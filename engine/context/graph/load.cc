#include "engine/context/graph/load.h"

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "engine/context/graph/cursor.h"
#include "engine/repository/graph/format_1.h"
#include "engine/repository/history/attachments.h"

namespace ctxvc::graph {
namespace {

using json::Raw;
using json::View;

// LangGraph drops a channel that has no version, so one that only others have set is given one. It
// rebuilds one that has a version and no value from the history, so one that was removed loses it.
std::string with_versions_for(const Checkpoint& checkpoint, const Thread::Channels& channels,
                              const std::string& fields) {
  const std::vector<json::Member> known = checkpoint["fields"]["channel_versions"].members();
  json::Object all;
  for (const auto& [name, version] : known) {
    if (!channels.removed.contains(name)) all.add(name, Raw{version.raw()});
  }
  bool has_changed = !channels.removed.empty();
  for (const auto& [name, value] : channels.values) {
    if (known.empty() || channels.version->state.fact(name) == nullptr ||
        std::ranges::count(known, name, &json::Member::key) > 0)
      continue;
    all.add(name, Raw{known[0].value.raw()});
    has_changed = true;
  }
  if (!has_changed) return fields;
  json::Object result;
  for (const auto& [key, value] : View(fields).members())
    key == "channel_versions" ? result.add(key, all) : result.add(key, Raw{value.raw()});
  return result.json();
}

// LangGraph edits and removes a message by its id, and each process would make up another for one
// that was appended from outside the graph.
std::string with_id(Context& context, ValueId number, const std::string& message) {
  if (View(message)["id"] || View(message)["lc"]) return message;
  const CommitPtr writer = context.find_commit(writer_of(number));
  if (writer && checkpoint_of(context, writer)) return message;
  return json::Object().add_members(message).add("id", fmt::format("ctxvc-{}", raw(number))).json();
}

}  // namespace

Heading heading_of(const Checkpoint& checkpoint) {
  const auto joined = [&](std::string_view own, std::string_view text) {
    json::Object both = json::Object().add_members(checkpoint[own].raw());
    if (const View more = View(checkpoint.texts)[text]; more.is_object())
      both.add_members(more.raw());
    return both.json();
  };
  return {checkpoint.ns,
          checkpoint.id,
          checkpoint.parent,
          joined("fields", "x"),
          joined("metadata", "md"),
          checkpoint.commit->id};
}

Loaded load(Thread& thread, const Checkpoint& checkpoint, Holding holding, size_t bytes_max) {
  constexpr size_t kPrefetched = 1024;
  Context& context = thread.context();
  const Thread::Channels channels = thread.channels_of(checkpoint);
  Loaded loaded{.heading = heading_of(checkpoint), .writes = thread.writes_of(checkpoint)};
  loaded.heading.fields = with_versions_for(checkpoint, channels, loaded.heading.fields);
  json::Object values;
  for (const auto& [name, value] : channels.values) {
    values.add(name, Raw{value});
    if (value.find(kForgotten) != std::string::npos) loaded.cut.push_back(name);
  }
  loaded.values = values.json();

  // An old spelling is not what the number means, so the saver must send such a message back whole.
  const bool has_numbers = !checkpoint["is_typescript_1"];
  if (has_numbers) loaded.cursor = make_cursor(context, *channels.version->commit, Held::kCurrent);
  loaded.keeps_held = has_numbers && !holding.cursor.empty() &&
                      check_cursors(context, {&holding.cursor, 1}) == Held::kCurrent;
  if (!checkpoint["has_messages"]) return loaded;

  if (!loaded.keeps_held) holding.messages.clear();
  std::ranges::sort(holding.messages);
  std::vector<ValueId>& ids = loaded.messages.emplace();
  std::vector<ValueId> lacking;
  for (const auto& [key, message] : channels.version->state.messages()) {
    ids.push_back(message.value);
    if (!std::ranges::binary_search(holding.messages, message.value))
      lacking.push_back(message.value);
  }
  std::set<ValueId> gone;
  for (size_t i = 0, bytes = 0; i < lacking.size() && (bytes < bytes_max || !has_numbers); ++i) {
    if (i % kPrefetched == 0)
      context.values().prefetch(
          std::span(lacking).subspan(i, std::min(kPrefetched, lacking.size() - i)));
    const ValuePtr value = as_it_came(context, context.values().readable(lacking[i]));
    if (!value) {
      gone.insert(lacking[i]);
      continue;
    }
    bytes += value->bytes.size();
    loaded.bodies[lacking[i]] = has_numbers
                                    ? with_id(context, lacking[i], value->bytes)
                                    : format_1::current_spelling(checkpoint, value->bytes, true);
  }
  std::erase_if(ids, [&](ValueId id) { return gone.contains(id); });
  return loaded;
}

std::vector<TaskWrites> by_task(std::vector<TaskWrites> writes) {
  std::vector<TaskWrites> calls;
  for (TaskWrites& each : writes) {
    // An answer may be another person's than the writes beside it.
    if (calls.empty() || calls.back().task != each.task ||
        calls.back().writes.back().channel == "__resume__")
      calls.push_back({each.task, each.path, {}, each.labels});
    // A task's last answers repeat its earlier ones, which others may have given.
    if (calls.back().labels != each.labels ||
        (each.writes[0].channel == "__resume__" && each.task != kCallersTask))
      calls.back().labels.clear();
    calls.back().writes.push_back(std::move(each.writes[0]));
  }
  return calls;
}

std::vector<Interrupt> pending_interrupts(Thread& thread) {
  constexpr std::string_view kNodePath = "__pregel_pull, ";
  const std::optional<Checkpoint> latest = thread.latest("");
  const std::vector<TaskWrites> all =
      latest ? thread.writes_of(*latest) : std::vector<TaskWrites>();
  std::set<std::string> finished;
  for (const TaskWrites& each : all) {
    const std::string& channel = each.writes[0].channel;
    if (!is_among(channel, {"__interrupt__", "__resume__", "__error__"}))
      finished.insert(each.task);
  }
  std::vector<Interrupt> pending;
  for (const TaskWrites& each : all) {
    if (each.writes[0].channel != "__interrupt__" || finished.contains(each.task)) continue;
    const size_t at = each.path.find(kNodePath);
    const std::string node = at == std::string::npos ? "" : each.path.substr(at + kNodePath.size());
    // Python writes a tuple or a list of them, and TypeScript may write a single one.
    View list(each.writes[0].value);
    if (list["$"].text() == "t") list = list["v"];
    for (const View it : list.is_array() ? list.elements() : std::vector{list}) {
      const bool is_tagged = it["$"].text() == "i" && it["v"];
      pending.push_back({it["$s"].text(), node, std::string((is_tagged ? it["v"] : it).raw())});
    }
  }
  return pending;
}

}  // namespace ctxvc::graph
