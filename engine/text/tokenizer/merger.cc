#include "engine/text/tokenizer/merger.h"

#include <algorithm>

namespace ctxvc::tokenizer {
namespace {

// Small enough for a window to stay in the L1 cache.
constexpr size_t kStepBytes = 1024;
constexpr uint64_t kNoBid = UINT64_MAX;

}  // namespace

// A long piece is merged one window at a time. That gives the same result as merging it whole,
// because a sequence of tokens is the encoding of its bytes exactly when each adjacent pair is the
// encoding of its own bytes. So each window starts a few tokens back. If its first token comes out
// unchanged, the window fits what precedes it. Otherwise the overlap is doubled.
void Merger::append(std::string_view piece, TokenSizes& out) {
  if (piece.size() == 1 || vocabulary_.rank_of(piece) != kNoRank) {
    out.push_back(piece.size());
    return;
  }
  const size_t first_token = out.size();
  for (size_t done = 0; done < piece.size(); done += kStepBytes) {
    size_t kept = out.size();
    size_t start = done;
    for (size_t overlap = 2;; overlap *= 2) {
      while (kept > first_token && out.size() - kept < overlap) start -= out[--kept];
      merge(piece.substr(start, done + kStepBytes - start));
      if (kept == first_token || parts_[0].size == out[kept]) break;
    }
    out.resize(kept);
    for (size_t at = 0; at < parts_.size(); at += parts_[at].size) out.push_back(parts_[at].size);
  }
}

void Merger::merge(std::string_view window) {
  const size_t size = window.size();
  parts_.assign(size, {});
  bids_.resize(2 * size);
  for (size_t at = 0; at < size; ++at) bids_[size + at] = bid(window, at);
  for (size_t node = size - 1; node > 0; --node) {
    bids_[node] = std::min(bids_[2 * node], bids_[2 * node + 1]);
  }

  while (bids_[1] != kNoBid) {
    const size_t at = static_cast<uint32_t>(bids_[1]);
    Part& part = parts_[at];
    const size_t absorbed = at + part.size;
    part.size += parts_[absorbed].size;
    if (at + part.size < size) parts_[at + part.size].size_before = part.size;
    place(absorbed, kNoBid);
    place(at, bid(window, at));
    if (at > 0) place(at - part.size_before, bid(window, at - part.size_before));
  }
}

// The rank of the token made by joining the part at `at` to the next. The low bits hold `at`, so
// that the leftmost part wins a tie.
uint64_t Merger::bid(std::string_view window, size_t at) const {
  const size_t next = at + parts_[at].size;
  if (next == window.size()) return kNoBid;
  const Rank rank = vocabulary_.rank_of(window.substr(at, next - at + parts_[next].size));
  return rank == kNoRank ? kNoBid : uint64_t{rank} << 32 | at;
}

void Merger::place(size_t at, uint64_t bid) {
  for (size_t node = parts_.size() + at; node > 0 && bids_[node] != bid; node /= 2) {
    bids_[node] = bid;
    bid = std::min(bid, bids_[node ^ 1]);
  }
}

}  // namespace ctxvc::tokenizer
