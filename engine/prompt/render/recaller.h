#pragma once

#include <optional>
#include <unordered_set>

#include "engine/prompt/render/part_renderer.h"
#include "engine/prompt/render/render.h"
#include "engine/prompt/search/finder.h"
#include "engine/prompt/search/question.h"

namespace ctxvc::render {

// The prefix whose contexts a render of this reading draws on. Empty for none.
std::string recall_prefix(const Options& options, const policy::Policy& policy,
                          std::string_view context);

// Finds, for the prompts of one reading, what the user's newest message asks about. It ranks
// nothing until it is asked, and nothing at all if the options give a recollection.
class Recaller {
 public:
  // All but `options` must outlive it.
  Recaller(const Renderer& renderer, const Reading& reading, const policy::Policy& policy,
           const PartRenderer& part_renderer, Options options);

  // The keys of the facts that bear on it, the best first.
  std::span<const std::string> relevant_facts();

  // The stored messages that a history shows in full.
  using Shown = std::unordered_set<ValueId>;
  // Whether there is anywhere to recall from, besides what the history leaves out.
  bool looks_elsewhere() const;
  // How many of the history's `room` tokens it must give up. It has `unused` tokens to spare as it
  // is.
  size_t tokens_to_take(const Shown& shown, size_t room, size_t unused);
  // Call it after `tokens_to_take`. Null if nothing bears on the message.
  RenderedPartPtr passages(const Shown& shown, size_t tokens_max);

  // What has been chosen so far.
  const Recollection& recollection() const { return made_; }
  // The piece that a recollection gives now.
  RenderedPartPtr replay(const Recollection& given, size_t tokens_max, Recollection& found) const;

 private:
  bool has_question();
  const std::vector<search::Match>& matches();
  bool shows(const Shown& shown, const search::Match& match) const;
  // Of the matches that the history shows, or of the others. Zero if there is none.
  float best_score(const Shown& shown, bool is_shown);
  RenderedPartPtr choose(const Shown& shown, size_t tokens_max);

  const Renderer& renderer_;
  const Reading& reading_;
  const policy::Policy& policy_;
  const PartRenderer& part_renderer_;
  const Options options_;
  const std::string from_;
  Recollection made_;

  bool has_looked_for_question_ = false;
  std::optional<search::Analyser> analyser_;
  std::optional<search::Question> question_;
  uint32_t question_index_ = 0;
  bool has_ranked_facts_ = false;
  std::optional<std::vector<search::Match>> matches_;
  RenderedPartPtr wanted_;  // What `tokens_to_take` chose.
  size_t share_ = 0;        // The most tokens that passages may take.
};

}  // namespace ctxvc::render
