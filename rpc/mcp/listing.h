#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_writer.h"

// Keeps replies small enough for a model's window, and says what was left out.
namespace ctxvc::mcp {

using json::Object;

inline constexpr size_t kReplyBytes = 16'000;
inline constexpr size_t kListedValueBytesMax = 1000;
inline constexpr size_t kEntriesMax = 100;

// Where a listing resumes. The store's pages are far larger than a reply, so a cursor names one of
// those pages and the last entry that was returned. An offset would repeat or skip entries after a
// write.
struct Cursor {
  std::string page;
  std::string after;

  // Empty text is the start. Throws kInvalid unless `tool` made it.
  static Cursor read(std::string_view tool, std::string_view text);
  std::string write(std::string_view tool) const;
};

// Adds `partial`, and if there is a `cursor`, how to use it.
Object& put_continuation(Object& reply, std::string_view cursor);

// One reply's worth of entries, from one page of the store.
class Listing {
 public:
  Listing(std::string_view tool, Cursor start, size_t limit)
      : tool_(tool), cursor_(std::move(start)), limit_(limit) {}

  const Cursor& cursor() const { return cursor_; }

  // Returns false once the reply is full. The first entry always fits.
  bool add(std::string_view position, const Object& entry);
  // Records that the page has more entries, which the caller will not `add`.
  void stop() { full_ = true; }
  // Adds the entries and the continuation to `reply`. `next` is the cursor of the store's next
  // page, and has an empty `page` if there is none.
  Object& finish(Object& reply, std::string_view list, const Cursor& next) const;

 private:
  std::string_view tool_;
  Cursor cursor_;
  size_t limit_;
  std::vector<std::string> entries_;
  size_t bytes_ = 0;
  bool full_ = false;
};

// A string's own text, and any other value's JSON.
std::string text_of_value(std::string_view json);
// Adds a JSON value, or if it is long, the start of its text and `NAME_cut`.
void put_value(Object& entry, std::string_view name, std::string_view json);
// The start of a long text, with an ellipsis.
std::string shortened(std::string_view text);
// One of the protocol's times as RFC 3339, or empty if there is none.
std::string time_text(int64_t microseconds);
// Adds the first few keys, and `NAME_cut` if there are more.
void put_keys(Object& entry, std::string_view name, const std::vector<std::string_view>& keys);

}  // namespace ctxvc::mcp
