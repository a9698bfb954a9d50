#pragma once

#include <span>

#include "engine/repository/graph/thread.h"

namespace ctxvc::graph {

// A checkpoint without its state. `fields` and `metadata` are JSON objects in LangGraph's own
// terms.
struct Heading {
  std::string ns;
  std::string id;
  std::string parent;
  std::string fields;
  std::string metadata;
  CommitId commit;
};
Heading heading_of(const Checkpoint& checkpoint);

struct Loaded {
  Heading heading;
  std::string values;            // A JSON object: all channels but the messages.
  std::vector<std::string> cut;  // Those of them that `forget` has cut.
  std::optional<std::vector<ValueId>> messages;
  // Those of the messages that the saver lacks, as far as they fit in `bytes_max`.
  std::map<ValueId, std::string> bodies;
  std::vector<TaskWrites> writes;
  std::string cursor;       // Empty if the saver must not refer to the messages by their numbers.
  bool keeps_held = false;  // Whether the saver's copies are still right.
};

// What a saver holds of the thread's messages.
struct Holding {
  std::string_view cursor;
  std::vector<ValueId> messages;
};

Loaded load(Thread& thread, const Checkpoint& checkpoint, Holding holding, size_t bytes_max);

// Joins each task's writes, but for an answer, into one call, which has no labels if they may be
// several people's.
std::vector<TaskWrites> by_task(std::vector<TaskWrites> writes);

// A question that the graph has stopped to ask.
struct Interrupt {
  std::string id;
  std::string node;
  std::string value;  // JSON.
};
std::vector<Interrupt> pending_interrupts(Thread& thread);

}  // namespace ctxvc::graph
