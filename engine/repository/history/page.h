#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/limits.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

// Counts the bytes that go into one page of an answer, and says when the page is full.
class PageBudget {
  static constexpr size_t kOverheadBytes = 128;

 public:
  static constexpr size_t kEntriesMax = limits::kPageBytes / kOverheadBytes;

  bool full() const { return bytes_ >= limits::kPageBytes; }
  void spend(size_t entry_bytes) { bytes_ += entry_bytes + kOverheadBytes; }

 private:
  size_t bytes_ = 0;
};

// A cursor is a list of numbers, encoded as opaque text, which the caller passes back to us.
std::string encode_cursor(const std::vector<uint64_t>& numbers);
// Throws kInvalid unless `text` is a cursor of at least `count_min` numbers.
std::vector<uint64_t> decode_cursor(std::string_view text, size_t count_min);

// Cursors for the next page of an answer from one context. `read_page_cursor` throws kUnavailable
// if the context was dropped or something was forgotten since the cursor was made, because the
// pages would not be consistent.
std::string page_cursor(const Context& context, std::vector<uint64_t> numbers);
std::vector<uint64_t> read_page_cursor(const Context& context, std::string_view text,
                                       size_t count_min);

// Caches the data that all pages of one answer are taken from, such as the comparison of two
// states. Computing it for each page would be quadratic. So from the second page to the last, it is
// kept in the context's cache of values, and is evicted with them.
class PageSource {
 public:
  // `identity` is the cache key, and must cover everything that the source depends on. It is empty
  // for a first page, which is not cached because it is usually the only page.
  PageSource(Context& context, std::string_view operation, const std::vector<uint64_t>& identity)
      : values_(context.values()),
        recipe_(identity.empty() ? "" : std::string(operation) + encode_cursor(identity)) {}

  // `make` returns a `T`, which has `memory_bytes()`.
  template <typename T, typename Make>
  std::shared_ptr<const T> get(Make make) const {
    const auto shared = [&] { return std::make_shared<const T>(make()); };
    return recipe_.empty() ? shared() : values_.derived<T>(ValueId::kNone, recipe_, shared);
  }
  // Call this after the last page. It frees every cached source of the context, so another answer
  // that is being read computes its source again.
  void release() const {
    if (!recipe_.empty()) values_.remove(ValueId::kNone);
  }

 private:
  Values& values_;
  std::string recipe_;
};

// Roughly what `keys` take on the heap.
size_t memory_of_keys(const std::vector<std::string>& keys);

// For a cursor that resumes after a name.
std::string name_cursor(std::string_view last_name);
std::string read_name_cursor(std::string_view text);

// A short form of a context's id, which is never zero.
uint64_t tag_of(const ContextId& id);

}  // namespace ctxvc
