#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "messages/write/writer.h"

namespace ctxvc::render {

using messages::Attachment, messages::Format, messages::Part, messages::Parts, messages::Speaker,
    messages::Writer;

// What a piece of a prompt takes besides tokens.
struct Bulk {
  size_t bytes = 0;
  size_t images = 0;
  bool has_large_image = false;  // Over 2,000 pixels a side.

  Bulk operator+(const Bulk& other) const {
    return {bytes + other.bytes, images + other.images, has_large_image || other.has_large_image};
  }
  // The limits on images are Anthropic's, which are the tightest.
  bool fits(size_t bytes_max) const {
    return bytes <= bytes_max && images <= (has_large_image ? 20 : 100);
  }
};

// A part as one format takes it, with its cost. A prompt costs the sum of its pieces.
struct RenderedPart : Part {
  size_t tokens = 0;
  Bulk bulk;
  bool is_dropped = false;   // The format has no place for it.
  bool is_too_long = false;  // For the budget, so it was neither written nor counted to its end.
  bool is_altered = false;   // A mask or the defusing of a tag has changed it.

  size_t memory_bytes() const { return sizeof(RenderedPart) + size_bytes(); }
};
using RenderedPartPtr = std::shared_ptr<const RenderedPart>;

// A piece in its place. Right after a step come the results of all its calls, in their order.
struct Item {
  static constexpr size_t kOurs = SIZE_MAX;

  RenderedPartPtr piece;
  size_t message = kOurs;  // The index of the stored message that it is from.
  size_t step = kOurs;     // As in `messages::Entry`.
};

// Pieces in order, with their size.
struct Run {
  std::vector<Item> items;
  size_t tokens = 0;
  Bulk bulk;
  bool is_counted = true;  // Otherwise `tokens` is only a lower bound.
  size_t dropped = 0;      // Messages of the steps that are left out of it.

  void add(Item item) {
    // A piece that is dropped stays only to give its warning.
    if (item.piece->is_dropped && item.piece->warnings.empty()) return;
    tokens += item.piece->tokens;
    bulk = bulk + item.piece->bulk;
    is_counted = is_counted && !item.piece->is_too_long;
    items.push_back(std::move(item));
  }

  // Null if nothing of it is sent.
  const RenderedPart* first_sent() const {
    const auto first =
        std::ranges::find_if(items, [](const Item& it) { return !it.piece->is_dropped; });
    return first == items.end() ? nullptr : first->piece.get();
  }
};

// Tagged text. Its pieces start with "<" and end with ">\n", where o200k_base always splits, so
// their counts add up exactly.
Writer xml_writer();
// Without attachments.
std::string xml_element(const Part& part);

}  // namespace ctxvc::render
