#include "base/json.h"
#include "base/json_writer.h"
#include "rpc/service/handlers/convert.h"
#include "rpc/service/handlers/quick.h"

namespace ctxvc::handlers {
namespace {

// The JSON of a request over RPC has not been checked yet.
std::string_view checked(capnp::Text::Reader json, std::string_view what) {
  json::require_valid(view(json), what);
  return view(json);
}

std::string object_from(capnp::Text::Reader json, std::string_view what) {
  if (json.size() == 0) return "{}";
  if (!json::View(checked(json, what)).is_object()) refuse("{} must be an object", what);
  return json::minify(view(json));
}

std::vector<ValueId> numbers_from(capnp::List<uint64_t>::Reader list) {
  std::vector<ValueId> numbers;
  numbers.reserve(list.size());
  for (const uint64_t each : list) numbers.push_back(ValueId{each});
  return numbers;
}

void put_numbers(const std::vector<ValueId>& numbers, capnp::List<uint64_t>::Builder out) {
  for (size_t i = 0; i < numbers.size(); ++i) out.set(i, raw(numbers[i]));
}

CheckpointQuery query_from(wire::CheckpointQuery::Reader request) {
  return {view(request.getContext()),
          view(request.getBranch()),
          request.hasNs() ? std::optional(view(request.getNs())) : std::nullopt,
          view(request.getId()),
          view(request.getBefore()),
          request.getLimit(),
          view(request.getPage())};
}

std::vector<graph::TaskWrites> writes_from(wire::CheckpointRequest::Reader request) {
  std::vector<graph::TaskWrites> calls;
  for (const auto call : request.getWrites()) {
    calls.push_back({wire::copy(call.getTask()), wire::copy(call.getPath())});
    for (const auto write : call.getWrites()) {
      calls.back().writes.push_back(
          {wire::copy(write.getChannel()),
           write.hasValue() ? json::minify(checked(write.getValue(), "a write's value")) : "null"});
    }
  }
  return calls;
}

WriteOptions write_options_from(wire::CheckpointRequest::Reader request) {
  return {.branch = view(request.getBranch()),
          .author = view(request.getAuthor()),
          .force = request.getForce(),
          .sandboxed = request.getSandboxed(),
          .subjects = subjects_from(request.getAbout())};
}

graph::Place place_from(wire::CheckpointRequest::Reader request,
                        wire::CheckpointHeading::Reader of) {
  return {view(request.getContext()), view(of.getNs()), view(of.getId())};
}

void put_heading(const graph::Heading& heading, wire::CheckpointHeading::Builder out) {
  out.setNs(text(heading.ns));
  out.setId(text(heading.id));
  out.setCommit(text(heading.commit.hex()));
  if (!heading.parent.empty()) out.setParent(text(heading.parent));
  out.setFields(text(heading.fields));
  out.setMetadata(text(heading.metadata));
}

void put_task_writes(const graph::TaskWrites& call, wire::TaskWrites::Builder out) {
  out.setTask(text(call.task));
  out.setPath(text(call.path));
  put_each(call.writes, out.initWrites(call.writes.size()), [](const auto& write, auto element) {
    element.setChannel(text(write.channel));
    element.setValue(text(write.value));
  });
}

void get_checkpoint(Database& database, wire::CheckpointQuery::Reader request,
                    Answer<wire::FoundCheckpoint> answer) {
  const std::optional<graph::Loaded> loaded = database.get_checkpoint(
      query_from(request), {view(request.getCursor()), numbers_from(request.getHave())});
  auto out = answer.initOk();
  if (!loaded) return;
  put_heading(loaded->heading, out.initHeading());
  out.setValues(text(loaded->values));
  if (loaded->messages) put_numbers(*loaded->messages, out.initMessages(loaded->messages->size()));
  json::Object bodies;
  for (const auto& [id, body] : loaded->bodies)
    bodies.add(std::to_string(raw(id)), json::Raw{body});
  out.setBodies(text(bodies.json()));
  put_each(loaded->writes, out.initWrites(loaded->writes.size()), put_task_writes);
  if (!loaded->cursor.empty()) out.setCursor(text(loaded->cursor));
  if (!loaded->cut.empty()) put(loaded->cut, out.initCut(loaded->cut.size()));
  out.setKeepsHeld(loaded->keeps_held);
}

void list_checkpoints(Database& database, wire::CheckpointQuery::Reader request,
                      Answer<wire::Checkpoints> answer) {
  const CheckpointList list = database.list_checkpoints(query_from(request));
  auto out = answer.initOk();
  put_each(list.checkpoints, out.initCheckpoints(list.checkpoints.size()), put_heading);
  put_next(list.next, out);
}

void put_checkpoint(Database& database, wire::CheckpointRequest::Reader request,
                    Answer<wire::SavedCheckpoint> answer) {
  const auto heading = request.getHeading();
  const std::string fields = object_from(heading.getFields(), "`fields`");
  const std::string metadata = object_from(heading.getMetadata(), "`metadata`");
  const std::string values = object_from(request.getValues(), "`values`");
  const std::string unchanged = object_from(request.getUnchanged(), "`unchanged`");
  graph::Put given{
      .place = place_from(request, heading),
      .options = write_options_from(request),
      .parent = view(heading.getParent()),
      .fields = fields,
      .metadata = metadata,
      .values = values,
      .unchanged = unchanged,
      .writes = writes_from(request),
      .receipt = request.hasReceipt() ? checked(request.getReceipt(), "the receipt") : "",
      .cursors = views(request.getCursors()),
      .comes_from = place_from(request, request.getComesFrom()),
      .is_copy = request.getIsCopy()};
  if (request.hasMessages()) {
    given.messages.emplace();
    if (request.hasDrop()) given.messages->drop = numbers_from(request.getDrop());
    for (const auto each : request.getMessages())
      given.messages->add.emplace_back(checked(each, "a message"));
  }
  const Outcome<graph::Saved> outcome = database.put_checkpoint(given);
  const graph::Saved* saved = unless_conflict(outcome, answer);
  if (saved == nullptr) return;
  auto out = answer.initOk();
  out.setCommit(text(saved->committed.commit.hex()));
  out.setFound(true);
  put_numbers(saved->added, out.initMessages(saved->added.size()));
  if (!saved->cursor.empty()) out.setCursor(text(saved->cursor));
  if (const auto& lost = saved->committed.lost; !lost.empty()) put(lost, out.initLost(lost.size()));
}

void put_writes(Database& database, wire::CheckpointRequest::Reader request,
                Answer<wire::SavedCheckpoint> answer) {
  const Outcome<bool> outcome =
      database.put_writes(place_from(request, request.getHeading()), write_options_from(request),
                          writes_from(request), views(request.getCursors()));
  if (const bool* found = unless_conflict(outcome, answer)) answer.initOk().setFound(*found);
}

void copy_thread(Database& database, wire::CopyThreadRequest::Reader request,
                 Answer<wire::CheckpointCount> answer) {
  const size_t count = database.copy_thread(view(request.getContext()), view(request.getTarget()));
  answer.initOk().setCount(count);
}

void remove_checkpoints(Database& database, wire::RemoveCheckpointsRequest::Reader request,
                        Answer<wire::CheckpointCount> answer) {
  if (request.hasRuns() == request.getKeepLatest()) refuse("give either `runs` or `keep_latest`");
  const size_t count =
      request.hasRuns() ? database.delete_runs(view(request.getContext()), views(request.getRuns()))
                        : database.prune_thread(view(request.getContext()));
  answer.initOk().setCount(count);
}

// A saver that has no cursor is sent every message.
bool is_quick_checkpoint(Database& database, wire::CheckpointQuery::Reader request) {
  return request.hasCursor() && is_small(request) &&
         database.is_at_hand(view(request.getContext()), view(request.getBranch()), "");
}

bool is_quick_save(Database& database, wire::CheckpointRequest::Reader request) {
  return is_small(request) &&
         database.is_at_hand(view(request.getContext()), view(request.getBranch()), "");
}

}  // namespace

void add_checkpoints(Handlers& handlers) {
  handlers.add("checkpoint/get", get_checkpoint, is_quick_checkpoint);
  handlers.add("checkpoint/list", list_checkpoints);
  handlers.add("checkpoint/put", put_checkpoint, is_quick_save);
  handlers.add("checkpoint/write", put_writes, is_quick_save);
  handlers.add("checkpoint/copy", copy_thread);
  handlers.add("checkpoint/remove", remove_checkpoints);
}

}  // namespace ctxvc::handlers
