#include "engine/repository/graph/checkpoint.h"

#include "engine/repository/format/header.h"
#include "engine/repository/graph/format_1.h"
#include "engine/repository/objects/prefix.h"

namespace ctxvc::graph {
namespace {

ValueId record_set_by(const Commit& commit) {
  for (const Change& change : commit.changes) {
    const auto* set = std::get_if<DocumentChange>(&change);
    if (set != nullptr && set->document == Document::kGraph) return set->value;
  }
  return ValueId::kNone;
}

}  // namespace

json::View record_written_by(Context& context, const Commit& commit) {
  // A merge or a trim sets a record too, but one that another commit wrote.
  const ValueId id = record_set_by(commit);
  return writer_of(id) == commit.serial ? json::View(context.values().text(id)) : json::View();
}

std::optional<Checkpoint> checkpoint_of(Context& context, CommitPtr commit) {
  const json::View record = record_written_by(context, *commit);
  if (!record && !has_format_1_checkpoints(context)) return std::nullopt;
  Checkpoint found{.record = std::string(record.raw()),
                   .texts = std::string(context.values().text(commit->metadata))};
  if (!record) format_1::convert_checkpoint(context, found);
  if (!found["id"]) return std::nullopt;
  found.commit = std::move(commit);
  found.id = found["id"].text();
  found.ns = found["ns"].text();
  found.parent = found["parent"].text();
  return found;
}

bool is_channel(Values& values, const Fact& fact) {
  return fact.authority == Authority::kApi &&
         values.text(fact.source) == kChannelSource.substr(kChannelSource.find(':') + 1);
}

bool is_thread(const Context& context) { return context.header().is_graph_thread; }

bool has_format_1_checkpoints(const Context& context) {
  return context.header().has_format_1_checkpoints;
}

bool is_subgraph(const Context& context) { return context.header().is_subgraph; }

std::string_view thread_name_of(std::string_view name, bool is_subgraph) {
  return is_subgraph ? folder_of(name) : name;
}

void mark_as_thread(Context& context) { context.edit_header().is_graph_thread = true; }

void mark_if_checkpoint(Context& context, const Commit& commit, std::string_view metadata) {
  if (record_set_by(commit) != ValueId::kNone) return mark_as_thread(context);
  mark_if_format_1_checkpoint(context, metadata);
}

void mark_if_format_1_checkpoint(Context& context, std::string_view metadata) {
  const json::View fields = format_1::fields_in(metadata);
  if (!fields || has_format_1_checkpoints(context)) return;
  mark_as_thread(context);
  context.edit_header().has_format_1_checkpoints = true;
  // Only the first one tells: a thread's own has parents too after time travel into a subgraph.
  context.edit_header().is_subgraph = fields["md"]["parents"][""].is_string();
}

}  // namespace ctxvc::graph
