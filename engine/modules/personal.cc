#include "engine/modules/personal.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/repository/erasure/search_texts.h"
#include "engine/text/redaction/fragments.h"

namespace ctxvc::jobs {
namespace {

constexpr size_t kEarlierValuesMax = 1000;
constexpr size_t kEarlierValueBytesMax = size_t{64} << 10;
constexpr uint64_t kStretchCommits = 64;

bool is_personal(const policy::Policy& policy, const std::string& key, const Fact& fact) {
  const policy::Field* field = policy.field(key);
  return fact.pii || (field != nullptr && field->pii);
}

void add_texts_of_value(std::string_view value, std::set<std::string>& texts) {
  for_each_search_text(value, [&](const SearchText& text) {
    if (text.text.size() >= privacy::kTextBytesMin) texts.emplace(text.text);
  });
}

// The personal values that some commits wrote, oldest first.
struct Written {
  std::vector<std::string> values;

  size_t memory_bytes() const {
    size_t bytes = 0;
    for (const std::string& value : values) bytes += sizeof(std::string) + value.size();
    return bytes;
  }
};

std::shared_ptr<const Written> written_between(Context& context, const policy::Policy& policy,
                                               Serial first, Serial last) {
  std::vector<ValueId> ids;
  const auto note = [&](const auto* change) {
    if (change != nullptr && change->fact && is_personal(policy, change->key, *change->fact)) {
      ids.push_back(change->fact->value);
    }
  };
  context.commits().for_each(first, last, [&](const Commit& commit) {
    for (const Change& change : commit.changes) {
      note(std::get_if<FactChange>(&change));
      note(std::get_if<ClaimChange>(&change));
    }
  });
  auto written = std::make_shared<Written>();
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  context.values().for_each_stored(ids, [&](ValueId id, const Value& stored) {
    const std::optional<Value> as_if_erased = context.values().as_if_erased(id, stored);
    const Value& value = as_if_erased ? *as_if_erased : stored;
    if (!value.gone() && value.bytes.size() <= kEarlierValueBytesMax) {
      written->values.push_back(value.bytes);
    }
  });
  return written;
}

// Adds the search texts of earlier personal values, reading back 64 serials at a time. The result
// for a complete range is cached with the context's values, so an erasure discards it too.
void add_earlier(Context& context, const policy::Policy& policy, size_t policy_hash,
                 std::set<std::string>& texts) {
  const uint64_t newest = raw(context.last_serial());
  std::set<std::string_view> seen;
  std::vector<std::shared_ptr<const Written>> held;  // What `seen` points into.
  for (uint64_t stretch = newest / kStretchCommits + 1; stretch-- > 0;) {
    const uint64_t first = stretch * kStretchCommits;
    const uint64_t last = first + kStretchCommits - 1;
    const auto read = [&] {
      return written_between(context, policy, Serial{first}, Serial{std::min(last, newest)});
    };
    const std::string recipe = fmt::format("personal {} {}", policy_hash, stretch);
    held.push_back(last < newest ? context.values().derived<Written>(ValueId::kNone, recipe, read)
                                 : read());
    const std::vector<std::string>& values = held.back()->values;
    for (auto it = values.rbegin(); it != values.rend(); ++it) {
      if (seen.insert(*it).second) add_texts_of_value(*it, texts);
      if (seen.size() == kEarlierValuesMax) return;
    }
  }
}

}  // namespace

std::set<std::string> personal_texts(const Reading& reading, const policy::Policy& policy) {
  std::set<std::string> texts;
  // Include facts that have lapsed, wait as claims or lose to another: they are still personal.
  const auto add_present = [&](const State& state, const Ancestor* from) {
    for (const State::Facts* facts : {&state.facts(), &state.claims()}) {
      for (const auto& [key, fact] : *facts) {
        if (!is_personal(policy, key, *fact)) continue;
        const auto view = reading.view(key, Reading::Found{fact, from, fact->standing, 0});
        if (view) add_texts_of_value(view->value->bytes, texts);
      }
    }
  };
  const size_t policy_hash = std::hash<std::string_view>()(reading.policy_text());
  add_present(reading.state(), nullptr);
  add_earlier(reading.context(), policy, policy_hash, texts);
  for (const Ancestor& ancestor : reading.ancestors()) {
    add_present(ancestor.version->state, &ancestor);
    ancestor.borrow([&](Context& context) { add_earlier(context, policy, policy_hash, texts); });
  }
  return texts;
}

}  // namespace ctxvc::jobs
