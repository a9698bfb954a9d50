#include "engine/prompt/render/mentions.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/prompt/render/text.h"

namespace ctxvc::render {
namespace {

// Allowances for the note's tags, and for the name that starts a line.
constexpr size_t kTagTokens = 18;
constexpr size_t kLineTokens = 4;

constexpr size_t kPartsReadMin = 128;
constexpr size_t kTokensPerPartRead = 16;

}  // namespace

Mentions::Mentions(Thread& thread, const Grader& grader, const PartRenderer& part_renderer)
    : part_renderer_(part_renderer) {
  size_t parts_left = std::max(kPartsReadMin, part_renderer.budget() / kTokensPerPartRead);
  std::unordered_set<std::string_view> seen;
  for (size_t age = 0; parts_left > 0; ++age) {
    const Turn* turn = thread.turn(age);
    if (turn == nullptr) break;
    tokens_from_.push_back(0);
    parts_left -= turn->refs.empty() ? 1 : 0;
    for (auto ref = turn->refs.rbegin(); ref != turn->refs.rend() && parts_left > 0; ++ref) {
      --parts_left;
      auto entity_summary = grader.entity_summary(*ref);
      if (!entity_summary || entity_summary->mentions.empty()) continue;
      size_t tokens = 0;
      for (const EntitySummary::Mention& it : entity_summary->mentions) {
        if (seen.insert(it.text).second) tokens += it.tokens;
      }
      tokens_from_.back() += tokens == 0 ? 0 : tokens + kLineTokens;
      sources_.push_back({std::move(entity_summary), age, ref->message});
    }
    // No note could hold more.
    if (seen.size() > part_renderer.budget()) break;
  }
  for (size_t age = tokens_from_.size() - 1; age-- > 0;) tokens_from_[age] += tokens_from_[age + 1];
}

size_t Mentions::tokens_from(size_t age) const {
  return kTagTokens + (age < tokens_from_.size() ? tokens_from_[age] : 0);
}

std::vector<Mentions::Pick> Mentions::missing(std::span<const Item> current, size_t age) const {
  // The older turns that stay have all of their entities. The current one may have been cut.
  std::unordered_multimap<size_t, const RenderedPart*> pieces;
  for (const Item& item : current) pieces.emplace(item.message, item.piece.get());
  std::unordered_set<std::string_view> told;
  for (const Source& source : sources_) {
    if (source.age >= age) break;
    const auto [first, last] = pieces.equal_range(source.message);
    const auto is_cut = [](const auto& it) { return it.second->is_partial; };
    const bool is_whole = source.age > 0 || (first != last && std::none_of(first, last, is_cut));
    for (const EntitySummary::Mention& mention : source.entity_summary->mentions) {
      const auto has_it = [&](const auto& it) {
        return has_mention(it.second->text, mention.text);
      };
      if (is_whole || std::any_of(first, last, has_it)) told.insert(mention.text);
    }
  }
  std::vector<Pick> picks;
  for (size_t i = 0; i < sources_.size(); ++i) {
    for (const EntitySummary::Mention& mention : sources_[i].entity_summary->mentions)
      picks.push_back({i, &mention});
  }
  std::ranges::stable_sort(picks, std::greater(), [&](const Pick& pick) {
    return std::pair(pick.mention->is_id, sources_[pick.source].entity_summary->score);
  });
  std::vector<Pick> untold;
  for (const Pick& pick : picks) {
    if (told.insert(pick.mention->text).second) untold.push_back(pick);
  }
  return untold;
}

RenderedPartPtr Mentions::write(std::vector<Pick> picks, size_t dropped) const {
  std::ranges::sort(picks, [](const Pick& a, const Pick& b) {
    return a.source != b.source ? a.source > b.source : a.mention < b.mention;
  });
  std::string text = fmt::format("<omitted earlier_messages=\"{}\">", dropped);
  for (size_t i = 0; i < picks.size(); ++i) {
    const bool starts_line = i == 0 || picks[i].source != picks[i - 1].source;
    text += starts_line ? fmt::format("\n{}: ", sources_[picks[i].source].entity_summary->speaker)
                        : ", ";
    text += escaped_line(picks[i].mention->text);
  }
  text += "\n</omitted>\n";
  const size_t tokens = part_renderer_.tokenizer().count(text);
  return part_renderer_.own(std::move(text), tokens);
}

RenderedPartPtr Mentions::note(std::span<const Item> current, size_t age, size_t dropped,
                               size_t room) const {
  std::vector<Pick> picks;
  std::vector<bool> has_line(sources_.size());
  size_t tokens = kTagTokens;
  for (const Pick& pick : missing(current, age)) {
    tokens += pick.mention->tokens + (has_line[pick.source] ? 0 : kLineTokens);
    if (tokens > room) break;
    has_line[pick.source] = true;
    picks.push_back(pick);
  }
  // The allowances may have been too low.
  while (!picks.empty()) {
    RenderedPartPtr piece = write(picks, dropped);
    if (piece->tokens <= room) return piece;
    picks.resize(std::min(picks.size() - 1, picks.size() * room / piece->tokens));
  }
  return nullptr;
}

}  // namespace ctxvc::render
