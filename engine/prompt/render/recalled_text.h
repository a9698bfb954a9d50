#pragma once

#include <map>
#include <set>
#include <unordered_set>

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/part_renderer.h"
#include "engine/prompt/render/passage.h"
#include "engine/prompt/render/recollection.h"

namespace ctxvc::render {

// Gathers passages into the `<recalled>` element of a prompt, within a bound on its tokens. It
// reads each as it is now, under the masks of its own context and of the prompt's.
class RecalledText {
 public:
  // The references must outlive it. Other contexts are read only if both prefixes cover them.
  RecalledText(const Reading& reading, const PartRenderer& part_renderer, std::string_view from,
               std::string_view within, size_t tokens_max);

  // A new choice takes only what holds now. A receipt's passage may have been replaced since.
  enum class Age : uint8_t { kCurrent, kAny };

  // Each returns whether the passage could be read and had room, or was there already.
  bool add_own(const Recollection::Passage& passage);
  bool add_other(const ContextId& context, const Recollection::Passage& passage, Age age);

  // Keeps out every passage that reads like this one of the context's own, which the prompt has.
  void pass_over(const Recollection::Passage& passage);
  bool is_nearly_full() const { return tokens_ + 16 > tokens_max_; }

  // Null if nothing was added.
  RenderedPartPtr piece() const;
  // Fills in the passages.
  void list_in(Recollection& recollection) const;

 private:
  struct Line {
    std::string text;  // Empty if there is nothing to show.
    size_t tokens = 0;
    size_t hash = 0;

    size_t memory_bytes() const { return sizeof(Line) + text.size(); }
  };
  // It sorts in the order of printing.
  struct Place {
    uint32_t day;
    ContextId context;  // All zeros for the prompt's own.
    uint32_t index;
    uint32_t number;
    ValueId value;

    auto operator<=>(const Place&) const = default;
    bool shares_block_with(const Place& other) const {
      return day == other.day && context == other.context;
    }
  };
  struct Added {
    Recollection::Passage passage;
    std::shared_ptr<const Line> line;
  };

  static Place place_of(const ContextId& context, const Recollection::Passage& passage);
  static bool has_gap(const Place& before, const Place& after);
  std::shared_ptr<const Line> line_of(Context& holder, ValueId value,
                                      const Recollection::Passage& passage, Masks masks = {},
                                      ValueId span = {}) const;
  bool add(const Place& place, const Recollection::Passage& passage,
           std::shared_ptr<const Line> line);

  const Reading& reading_;
  const PartRenderer& part_renderer_;
  const std::string_view from_;
  const std::string_view within_;
  const size_t tokens_max_;
  std::map<Place, Added> added_;
  std::set<std::pair<uint32_t, ContextId>> days_;
  std::unordered_set<size_t> texts_;  // Their hashes.
  std::map<ContextId, Recollection::Source> sources_;
  std::map<ContextId, std::string> names_;  // Empty for one that may not be read.
  size_t tokens_;
};

}  // namespace ctxvc::render
