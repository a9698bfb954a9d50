#pragma once

#include "engine/context/graph/message_edit.h"
#include "engine/context/writing/write.h"
#include "engine/repository/graph/thread.h"

// Turns a saver's calls into commits and notes.
namespace ctxvc::graph {

struct Place {
  std::string_view context;
  std::string_view ns;
  std::string_view id;
};

struct Put {
  Place place;
  WriteOptions options;
  std::string_view parent;
  // These four are JSON objects. The first two are in LangGraph's own terms.
  std::string_view fields;
  std::string_view metadata;
  std::string_view values;  // The channels that have changed.
  // Others, which are stored if the parent lacks them. They also show which cuts the saver has
  // seen.
  std::string_view unchanged;
  std::optional<MessageEdit> messages;  // Empty if no channel is a list of messages.
  std::vector<TaskWrites> writes;
  std::string_view receipt;  // JSON: of the prompt that its step gave to a model, if any.
  // The cursors with which the saver got the numbers that it gives for messages. If there are any,
  // the parent must exist.
  std::vector<std::string_view> cursors;
  // A checkpoint that the saver has seen and that this one's state comes from, if `id` is not
  // empty.
  Place comes_from;
  bool is_copy = false;  // From another saver. It is refused if the thread has changed here.
  // Only for `copy_thread`. It gives the context the original's labels, and returns those
  // of this checkpoint. Each of `writes` then keeps its own.
  std::function<std::vector<LabelId>(Context&)> copy_labels;
};

struct Saved {
  Committed committed;
  std::vector<ValueId> added;
  std::string cursor;  // Empty if `added` is not known, as after a retry.
};

// Returns a conflict, and writes nothing, if the cursors are invalid, or if it takes `force` to
// change a channel. Only the second has entries. Throws kNotFound if `comes_from` is gone.
Outcome<Saved> put(Engine& engine, const Put& request);

// Returns false if there is no such checkpoint, and a conflict if the cursors are invalid.
Outcome<bool> put_writes(Engine& engine, const Place& place, const WriteOptions& options,
                         std::span<const TaskWrites> writes,
                         std::span<const std::string_view> cursors);

// The context that has the namespace's checkpoints: the thread's own, unless 0.1.0 gave it one.
// The caller must not hold the thread's lock.
std::string context_for(Repository& repository, std::string_view thread, std::string_view ns);

}  // namespace ctxvc::graph
