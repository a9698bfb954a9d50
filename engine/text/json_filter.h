#pragma once

#include <string>
#include <vector>

#include "base/json_view.h"

namespace ctxvc {

// A test of JSON values, written as LangGraph's stores take it.
//
//   {"kind": "book", "price": {"$gte": 5, "$lt": 20}, "author": {"country": {"$in": ["PT", "BR"]}}}
//
// An object tests the members that it names, and a missing one counts as null. A list tests each
// element of a list of the same length. Numbers are ordered among numbers, and strings by their
// bytes. `$in` and `$nin` take a list of filters.
class JsonFilter {
 public:
  // The JSON must be valid, and must outlive the filter. An absent one passes everything. Throws
  // kInvalid at an unknown operator, or at a bound that has no order.
  explicit JsonFilter(json::View filter) : JsonFilter(filter, 0) {}

  bool passes(json::View value) const;

 private:
  enum class Kind : uint8_t { kAll, kAny, kNone, kObject, kList, kEqual, kOrder };

  JsonFilter(json::View filter, size_t depth);
  JsonFilter(const json::Member& operation, size_t depth);

  Kind kind_ = Kind::kAll;
  json::View operand_;
  std::string operator_;
  std::vector<JsonFilter> parts_;
  std::vector<std::string> keys_;  // For kObject, the member that each part tests.
};

}  // namespace ctxvc
