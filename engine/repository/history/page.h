#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/limits.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

// Counts what goes into one page of an answer.
class PageBudget {
  static constexpr size_t kOverheadBytes = 128;

 public:
  static constexpr size_t kEntriesMax = limits::kPageBytes / kOverheadBytes;

  bool full() const { return bytes_ >= limits::kPageBytes; }
  void spend(size_t entry_bytes) { bytes_ += entry_bytes + kOverheadBytes; }

 private:
  size_t bytes_ = 0;
};

// Cursors are numbers that the caller carries for us, as opaque text.
std::string encode_cursor(const std::vector<uint64_t>& numbers);
// Throws kInvalid unless `text` is a cursor of at least `count_min` numbers.
std::vector<uint64_t> decode_cursor(std::string_view text, size_t count_min);

// The same for the next page of an answer from one context. Reading one throws kUnavailable if
// the context was dropped or something was forgotten since, because the pages would not agree.
std::string page_cursor(const Context& context, std::vector<uint64_t> numbers);
std::vector<uint64_t> read_page_cursor(const Context& context, std::string_view text,
                                       size_t count_min);

// What all pages of one answer are cut from, such as the comparison of two states. Making it for
// each page would be quadratic, so from the second page to the last it stays among the context's
// cached values, and goes when they do.
class PageSource {
 public:
  // `identity` must tell apart all that the source depends on. It is empty for a first page, which
  // is mostly the only one.
  PageSource(Context& context, std::string_view operation, const std::vector<uint64_t>& identity)
      : values_(context.values()),
        recipe_(identity.empty() ? "" : std::string(operation) + encode_cursor(identity)) {}

  // `make` returns a `T`, which has `memory_bytes()`.
  template <typename T, typename Make>
  std::shared_ptr<const T> get(Make make) const {
    const auto shared = [&] { return std::make_shared<const T>(make()); };
    return recipe_.empty() ? shared() : values_.derived<T>(ValueId::kNone, recipe_, shared);
  }
  // After the last page. Another answer that is being read then makes its source once more.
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
