#include "messages/write/cache_marks.h"

#include <algorithm>

#include "base/json_view.h"

namespace ctxvc::messages {

namespace {

constexpr size_t kMarksMax = 4;
// No model caches fewer than 512 of its own tokens, of which a text may have more than of ours.
constexpr size_t kCachedTokensMin = 256;
constexpr std::string_view kMark = R"({"type":"ephemeral"})";

size_t tokens_in(std::span<const Entry> entries) {
  size_t tokens = 0;
  for (const Entry& entry : entries) tokens += entry.tokens;
  return tokens;
}

bool lasts_long(std::string_view mark) { return json::View(mark)["ttl"].text() == "1h"; }

// The ends of the prefixes that a later call is likely to repeat, the most valuable first. They
// count through the system messages and then the history.
std::vector<size_t> useful_ends(const Request& request) {
  const std::span<const Entry> history = request.history;
  const auto is_aside = [](const Entry& it) { return it.part->is_aside; };
  const auto is_call = [](const Entry& it) { return it.part->kind == Part::Kind::kCall; };
  const auto is_users = [](const Entry& it) { return it.part->speaker == Speaker::kUser; };
  // The next turn won't have this one's asides, so it repeats only what comes before them.
  const size_t lasting = std::ranges::find_if(history, is_aside) - history.begin();
  std::vector<size_t> ends = {request.system.size() + lasting};
  // The next step of a tool loop repeats everything.
  if (!request.tools.empty() || std::ranges::any_of(history, is_call)) {
    ends.push_back(request.system.size() + history.size());
  }
  // This outlasts a new cut of the history, and is shared between conversations.
  ends.push_back(request.stored_system);
  // The API looks for an earlier entry only 20 blocks back from a mark, which a long turn outruns.
  size_t previous = request.current_turn;
  while (previous > 0 && !is_users(history[previous - 1])) --previous;
  while (previous > 0 && is_users(history[previous - 1])) --previous;
  if (request.current_turn - previous > 16) ends.push_back(request.system.size() + previous);
  return ends;
}

}  // namespace

bool has_long_start(const Request& request) {
  return request.tool_tokens + tokens_in(request.system.first(request.stored_system)) >=
         kCachedTokensMin;
}

CacheMarks place_cache_marks(const Request& request) {
  std::vector<Entry> all(request.system.begin(), request.system.end());
  all.insert(all.end(), request.history.begin(), request.history.end());
  const auto can_hold_one = [&](size_t i) { return all[i].part->kind != Part::Kind::kReasoning; };

  size_t left = kMarksMax - (json::View(request.settings)["cache_control"] ? 1 : 0);
  for (const json::View tool : json::View(request.tools).elements()) {
    if (tool["cache_control"].is_object() && left > 0) --left;
  }
  std::vector<size_t> callers;
  for (size_t i = 0; i < all.size(); ++i) {
    if (!all[i].part->cache_mark.empty() && can_hold_one(i)) callers.push_back(i);
  }
  // Some of the caller's have to go anyway, so one more goes, to leave room for our best.
  for (const size_t most = callers.size() > left && left > 0 ? left - 1 : left;
       callers.size() > most;) {
    const auto oldest = std::ranges::lower_bound(callers, request.system.size());
    callers.erase(oldest < callers.end() - 1 ? oldest : callers.begin());
  }
  std::vector<std::string_view> marks(all.size());
  for (const size_t i : callers) marks[i] = all[i].part->cache_mark;
  left -= callers.size();

  for (size_t end : useful_ends(request)) {
    while (end > 0 && !can_hold_one(end - 1)) --end;
    // Whether the system text is a list of blocks must not depend on what follows it.
    const bool is_worth_it =
        end <= request.system.size()
            ? has_long_start(request)
            : request.tool_tokens + tokens_in(std::span(all).first(end)) >= kCachedTokensMin;
    if (left == 0 || end == 0 || !marks[end - 1].empty() || !is_worth_it) continue;
    marks[end - 1] = kMark;
    --left;
  }
  // A mark that lasts for an hour may not follow one that lasts for five minutes.
  std::string_view long_mark;
  for (auto mark = marks.rbegin(); mark != marks.rend(); ++mark) {
    if (lasts_long(*mark)) long_mark = *mark;
    if (!mark->empty() && !long_mark.empty()) *mark = long_mark;
  }
  const auto split = marks.begin() + std::ssize(request.system);
  return {{marks.begin(), split}, {split, marks.end()}};
}

}  // namespace ctxvc::messages
