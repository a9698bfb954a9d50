#include "engine/context/graph/cursor.h"

#include <algorithm>

#include "engine/repository/history/page.h"

namespace ctxvc::graph {
namespace {

std::vector<uint64_t> place_of(const Context& context, const Commit& commit) {
  return {raw(commit.serial), Decoder(commit.id.view()).fixed(),
          Decoder(context.id().view().substr(sizeof(uint64_t))).fixed()};
}

}  // namespace

std::string make_cursor(const Context& context, const Commit& commit, Held held) {
  std::vector<uint64_t> numbers = place_of(context, commit);
  numbers.push_back(held == Held::kCurrent ? context.epoch() + 1 : 0);
  return encode_cursor(numbers);
}

Held check_cursors(Context& context, std::span<const std::string_view> cursors) {
  Held worst = Held::kCurrent;
  for (const std::string_view cursor : cursors) {
    const std::vector<uint64_t> numbers = decode_cursor(cursor, 4);
    const CommitPtr commit = context.find_commit(Serial{numbers[0]});
    if (!commit || !std::ranges::equal(place_of(context, *commit), std::span(numbers).first(3)))
      return Held::kInvalid;
    if (numbers[3] != context.epoch() + 1) worst = Held::kOutdated;
  }
  return worst;
}

}  // namespace ctxvc::graph
