#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "engine/text/redaction/fragments.h"
#include "engine/text/redaction/layers.h"
#include "engine/text/redaction/matcher.h"
#include "engine/text/redaction/numbers.h"

namespace ctxvc::privacy {

// A range of a value that holds a copy of a sought text, and so must be cut.
struct Copy {
  size_t begin;
  size_t end;
  // Set if the range is a whole JSON value, so that its marker must be put in quotes. It is the
  // number of layers of escaping that those quotes need.
  std::optional<size_t> quoted_at;
};

// Sorts `copies`, and joins those that overlap or touch.
void coalesce(std::vector<Copy>& copies);

// Finds copies of a set of texts in a value, under any layers of escaping (see layers.h). Const
// methods are thread-safe.
class Finder {
 public:
  enum class Reach {
    kCopy,
    kFragment,  // Also what earlier cuts have left of a copy.
    kPassage,   // The whole of any string or plain text that holds a copy.
  };

  struct Found {
    // Sorted and disjoint. Replacing them leaves the JSON valid at every layer.
    std::vector<Copy> copies;
    bool has_near_copy = false;
  };

  // `marker` is the text that earlier cuts left behind. A match inside a marker is ignored.
  Finder(Bounds bounds, std::string_view marker);

  // Adds a text to look for. Its JSON escapes must already be decoded.
  void add(std::string_view text);
  // Call this after the last `add`, and before any search.
  void prepare();

  bool empty() const { return is_empty_; }
  const std::string& marker() const { return marker_; }
  Found find(std::string_view value, Reach reach) const;
  // A quick filter. If it returns false, `find` would find nothing.
  bool may_find_in(std::string_view value, Reach reach) const;

 private:
  void add_spellings(std::string_view text);
  bool may_hold_copy(std::string_view value) const;
  bool keeps_json(std::string_view text) const;
  Found in_json(std::string_view valid, size_t layer, Reach reach) const;
  Found in_string(std::string_view written, size_t layer, Reach reach) const;
  Found in_prose(std::string_view text, size_t layer, Reach reach) const;
  Found as_written(std::string_view text) const;
  std::vector<Copy> whole_structures(std::string_view valid, size_t layer) const;

  std::string marker_;
  Matcher texts_;
  NumberMatcher numbers_;
  Fragments fragments_;
  std::unordered_set<uint64_t> structures_;  // Hashes of the texts that are objects or lists.
  bool ends_in_backslash_ = false;           // Whether any of the texts ends in a backslash.
  bool is_empty_ = true;
};

}  // namespace ctxvc::privacy
