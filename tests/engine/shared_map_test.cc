#include "engine/repository/objects/shared_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <tuple>

namespace ctxvc {
namespace {

using Map = SharedMap<int, int>;
using Plain = std::map<int, int>;
using Edits = std::vector<std::tuple<int, int, int>>;  // Key, before, after; -1 if absent.

int value_or_none(const int* value) { return value != nullptr ? *value : -1; }
int value_in(const Plain& map, int key) { return map.contains(key) ? map.at(key) : -1; }

void expect_same(const Map& map, const Plain& plain) {
  ASSERT_EQ(map.size(), plain.size());
  size_t index = 0;
  auto entry = map.begin();
  for (const auto& [key, value] : plain) {
    ASSERT_TRUE(entry->key == key && entry->value == value) << "at " << index;
    ASSERT_EQ(map.at_index(index).key, key);
    ASSERT_EQ(map.from_index(index)->key, key);
    ++entry;
    ++index;
  }
  EXPECT_TRUE(entry == map.end());
  EXPECT_TRUE(map.from_index(index) == map.end());
}

class SharedMapOfSize : public ::testing::TestWithParam<int> {};

TEST_P(SharedMapOfSize, ActsAsAMapAndLeavesOldCopiesAlone) {
  const int size = GetParam();
  std::mt19937 dice(size);
  Map map;
  Plain plain;
  std::vector<std::pair<Map, Plain>> copies = {{}};
  for (const int steps : {2 * size, 1, 5, size, size}) {
    for (int i = 0; i < steps; ++i) {
      const int key = static_cast<int>(dice() % size);
      ASSERT_EQ(value_or_none(map.find(key)), value_in(plain, key));
      if (dice() % 3 == 0) {
        map.erase(key);
        plain.erase(key);
      } else {
        map.put(key, plain[key] = static_cast<int>(dice() % 4));
      }
    }
    copies.emplace_back(map, plain);
  }

  for (const auto& [old_map, old_plain] : copies) {
    expect_same(old_map, old_plain);
    Edits expected;
    for (int key = 0; key < size; ++key) {
      const int before = value_in(old_plain, key);
      const int after = value_in(plain, key);
      if (before != after) expected.emplace_back(key, before, after);
    }
    Edits actual;
    Map::diff(old_map, map, [&](int key, const int* before, const int* after) {
      actual.emplace_back(key, value_or_none(before), value_or_none(after));
    });
    EXPECT_EQ(actual, expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, SharedMapOfSize, ::testing::Values(1, 10, 100, 1000, 10'000));

struct Counted {
  int* comparisons;
  bool operator==(const Counted& other) const {
    ++*comparisons;
    return comparisons == other.comparisons;
  }
};

TEST(SharedMap, DiffSkipsWhatRelativesShare) {
  int comparisons = 0;
  SharedMap<int, Counted> before;
  for (int key = 0; key < 10'000; ++key) before.put(key, {&comparisons});
  auto after = before;
  after.put(10'000, {&comparisons});
  after.erase(1234);
  std::vector<int> keys;
  SharedMap<int, Counted>::diff(before, after, [&](int key, auto, auto) { keys.push_back(key); });
  EXPECT_EQ(keys, (std::vector{1234, 10'000}));
  EXPECT_LT(comparisons, 100);
}

}  // namespace
}  // namespace ctxvc
