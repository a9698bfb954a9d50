#pragma once

#include <cstdint>
#include <istream>

#include "base/json_view.h"
#include "base/limits.h"
#include "messages/transcript/reader.h"

namespace ctxvc::transcript {

inline constexpr size_t kRecordBytesMax = 256 * limits::kMiB;

// A top-level value of a file, or an element of a top-level list.
struct Item {
  json::View value;  // Valid JSON, which lasts until `on_item` returns.
  uint64_t line = 0;
  // Of the top-level value, from 1. Broken lines count, so that mending one renumbers nothing.
  uint64_t number = 0;
  uint64_t element = 0;  // From 1 in a top-level list, and otherwise 0.
};

class ItemSink {
 public:
  virtual ~ItemSink() = default;
  virtual void on_item(const Item& item) = 0;
  virtual void on_problem(const Problem& problem) = 0;
  virtual void on_progress(uint64_t bytes_read) = 0;
};

// Cuts JSON Lines, or a series of JSON documents, into items, holding one at a time. A broken line
// costs that line. A document has no place to resume from, so it ends at its first fault.
void split(std::istream& input, ItemSink& sink, size_t item_bytes_max = kRecordBytesMax);

}  // namespace ctxvc::transcript
