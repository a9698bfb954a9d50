#include "engine/repository/catalog/erasure_index.h"

#include <algorithm>
#include <vector>

#include "engine/repository/format/keys.h"
#include "engine/repository/format/restore_generation.h"

namespace ctxvc::erasure_index {
namespace {

std::string key_of(const ContextId& context, std::string_view erasure = "") {
  return keys::start(keys::Table::kErasureIndex).bytes(context.view()).bytes(erasure).take();
}

std::vector<Time> times_in(std::string_view row) {
  std::vector<Time> times;
  for (Decoder in(row); !in.done();) times.push_back(in.time());
  return times;
}

std::vector<Time> forgets_of(storage::Reader& store, const ContextId& context) {
  return times_in(store.get(key_of(context)).value_or(""));
}

void put_forgets(Context& context, const std::vector<Time>& times) {
  Encoder row;
  for (const Time time : times) row.time(time);
  times.empty() ? context.batch().erase(key_of(context.id()))
                : context.batch().put(key_of(context.id()), row.take());
  context.use_disk_reserve();
}

struct Unseen {
  Time removed_up_to;
  Time unseen_up_to;

  static std::string key_of(const ContextId& context) {
    return keys::start(keys::Table::kUnseen).bytes(context.view()).take();
  }
  static Unseen read(storage::Reader& store, const ContextId& context) {
    const std::vector<Time> times = times_in(store.get(key_of(context)).value_or(""));
    return times.size() == 2 ? Unseen{times[0], times[1]} : Unseen{};
  }
  void put(Context& context) const {
    context.batch().put(key_of(context.id()),
                        Encoder().time(removed_up_to).time(unseen_up_to).take());
  }
};

}  // namespace

void add_removal(Context& context, Time newest) {
  Unseen times = Unseen::read(context.store(), context.id());
  times.removed_up_to = std::max(times.removed_up_to, newest);
  times.put(context);
}

void add_unseen(Context& context) {
  Unseen times = Unseen::read(context.store(), context.id());
  const uint64_t restore_generation = restore_generation_of(context.store());
  const Time restored_at =
      restore_generation == 0 ? Time() : Time(std::chrono::seconds(restore_generation + 1));
  times.unseen_up_to = std::max(times.removed_up_to, restored_at);
  if (times.unseen_up_to != Time()) times.put(context);
}

void drop(storage::Reader& store, storage::Batch& batch, const ContextId& context) {
  const Unseen times = Unseen::read(store, context);
  if (times.removed_up_to != Time() && times.unseen_up_to == Time())
    batch.erase(Unseen::key_of(context));
}

std::optional<Time> unseen_up_to(storage::Reader& store, const ContextId& context) {
  const Time time = Unseen::read(store, context).unseen_up_to;
  return time == Time() ? std::nullopt : std::optional(time);
}

void add_forget(Context& context, Time now) {
  std::vector<Time> times = forgets_of(context.store(), context.id());
  if (!times.empty()) now = std::max(now, times.back() + Duration(1));
  // A `forget` that is no longer pending can't be undone. So the times before the last such one can
  // never become the latest again, and are dropped.
  const auto is_final = [&](Time time) {
    return std::ranges::none_of(
        context.values().pending_erasures(),
        [&](const PendingErasure& pending) { return pending.erasure.requested_at == time; });
  };
  const auto last_final = std::find_if(times.rbegin(), times.rend(), is_final);
  if (last_final != times.rend()) times.erase(times.begin(), last_final.base() - 1);
  times.push_back(now);
  put_forgets(context, times);
}

void undo_forget(Context& context, const Erasure& erasure) {
  std::vector<Time> times = forgets_of(context.store(), context.id());
  if (std::erase(times, erasure.requested_at) > 0) put_forgets(context, times);
}

void put_erasure(storage::Batch& batch, const ContextId& context, const Erasure& erasure) {
  std::string key = key_of(context, erasure.id.view());
  if (erasure.status == Erasure::Status::kRestored) return batch.erase(std::move(key));
  batch.put(std::move(key),
            erasure.names.drops_context ? Encoder().time(erasure.requested_at).take() : "");
}

std::optional<Time> last_forget(storage::Reader& store, const ContextId& context) {
  const std::vector<Time> times = forgets_of(store, context);
  return times.empty() ? std::nullopt : std::optional(times.back());
}

std::map<ContextId, Time> last_forgets(storage::Reader& store) {
  std::map<ContextId, Time> times;
  store.for_each(keys::all_of(keys::Table::kErasureIndex),
                 [&](std::string_view key, std::string_view row) {
                   Decoder in(key.substr(1));
                   const auto context = in.id<ContextId>();
                   if (in.done() && !row.empty()) times.emplace(context, times_in(row).back());
                 });
  return times;
}

std::set<ErasureId> erasures_of(storage::Reader& store, const ContextId& context) {
  const std::string prefix = key_of(context);
  std::set<ErasureId> ids;
  store.for_each(keys::under(prefix), [&](std::string_view key, std::string_view) {
    if (key != prefix) ids.insert(Decoder(key.substr(prefix.size())).id<ErasureId>());
  });
  return ids;
}

std::optional<std::pair<ErasureId, Time>> dropping_erasure_of(storage::Reader& store,
                                                              const ContextId& context) {
  const std::string prefix = key_of(context);
  std::optional<std::pair<ErasureId, Time>> found;
  store.for_each(keys::under(prefix), [&](std::string_view key, std::string_view row) {
    if (key != prefix && !row.empty())
      found = {Decoder(key.substr(prefix.size())).id<ErasureId>(), Decoder(row).time()};
  });
  return found;
}

}  // namespace ctxvc::erasure_index
