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

// Visits the segments that end after `serial`, in the order of their ends.
void for_each_segment(const Context& context, Serial serial,
                      const std::function<void(const SegmentSpan&, std::string_view)>& visit);
// Visits the vectors of the values from `first` on, in order.
void for_each_vectors(const Context& context, ValueId first,
                      const std::function<void(ValueId, std::string_view)>& visit);

// These three need a transaction. The context must have only grown since the row's sources were
// read.
void put_segment(Context& context, const SegmentSpan& span, std::string bytes);
void erase_segment(Context& context, const SegmentSpan& span);
void put_vectors(Context& context, ValueId value, std::string bytes);

// For `Context::save`. Adds to the batch the removal of what its other writes make out of date.
void erase_outdated(Context& context, const Header& stored);

}  // namespace ctxvc::derived
