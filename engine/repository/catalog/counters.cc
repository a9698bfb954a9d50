#include "engine/repository/catalog/counters.h"

#include "engine/repository/format/row_kinds.h"

namespace ctxvc {
namespace {

std::string counter_key(const Counters::Key& key) {
  return keys::start(keys::Table::kCounters).bytes(key.context.view()).bytes(key.rest).take();
}

}  // namespace

std::optional<std::string> Counters::get(const Key& key) const {
  return store_.get(counter_key(key));
}

bool Counters::replace(const Key& key, std::optional<std::string> before, std::string after) const {
  storage::Batch batch{.owner = std::string(key.context.view())};
  batch.require(counter_key(key), std::move(before));
  batch.put(counter_key(key), std::move(after));
  return store_.write(batch);
}

void Counters::remove(const Key& key) const {
  storage::Batch batch{.owner = std::string(key.context.view()), .makes_room = true};
  batch.erase(counter_key(key));
  std::ignore = store_.write(batch);
}

std::vector<Counters::Key> Counters::list(const Key& after, size_t count_max) const {
  std::vector<Key> found;
  store_.scan(
      {counter_key(after) + '\0', keys::all_of(keys::Table::kCounters).end},
      [&](std::string_view key, std::string_view) {
        found.push_back({keys::context_of(key), std::string(key.substr(1 + sizeof(ContextId)))});
        return found.size() < count_max;
      });
  return found;
}

}  // namespace ctxvc
