#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/repository/history/context.h"

// Rows that only speed up search and recall. They are made from a context's commits and values, and
// can be made again. The repository doesn't know what is in them. It removes each in the very batch
// that hides, restores, cuts or removes anything that it was made from.
namespace ctxvc::derived {

// What a segment of the index was made from: the commits after `after` up to `last`, and values
// whose writers are not older than `oldest_writer`.
struct SegmentSpan {
  Serial last{};
  Serial after{};
  Serial oldest_writer{};

  bool operator==(const SegmentSpan&) const = default;
};

// A hash of an embedding model's name and dimensions.
enum class ModelId : uint64_t { kNone = 0 };

// Which model a context's vectors are from, and how far through its commits they have got. An
// erasure sets it back to the start.
struct VectorProgress {
  ModelId model{};
  bool is_callers = false;  // A caller brings the vectors, so the daemon makes none.
  // The first change that may still need vectors.
  Serial commit{1};
  uint64_t change = 0;

  bool operator==(const VectorProgress&) const = default;
};
VectorProgress vector_progress(const Context& context);
// Empty if the value has none.
std::string vectors_of(const Context& context, ValueId value);

// Visits the segments that end after `serial`, in the order of their ends.
void for_each_segment(const Context& context, Serial serial,
                      const std::function<void(const SegmentSpan&, std::string_view)>& visit);
// Visits the vectors of the values from `first` on, in order.
void for_each_vectors(const Context& context, ValueId first,
                      const std::function<void(ValueId, std::string_view)>& visit);

// These need a transaction. The context must have only grown since the row's sources were
// read.
void put_segment(Context& context, const SegmentSpan& span, std::string bytes);
void erase_segment(Context& context, const SegmentSpan& span);
void put_vectors(Context& context, ValueId value, std::string bytes);
void put_vector_progress(Context& context, const VectorProgress& progress);

// For `Context::save`. Adds to the batch the removal of what its other writes make out of date.
void erase_outdated(Context& context, const Header& stored);

}  // namespace ctxvc::derived
