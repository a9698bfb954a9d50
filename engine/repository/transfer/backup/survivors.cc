#include "engine/repository/transfer/backup/survivors.h"

#include <algorithm>
#include <unordered_set>

#include "engine/repository/erasure/affected_values.h"
#include "engine/repository/erasure/steps.h"
#include "engine/repository/erasure/write_times.h"
#include "engine/repository/format/keys.h"

namespace ctxvc::backup {
namespace {

uint64_t start_of_digest(const Value& value) { return Decoder(value.digest().view()).fixed(); }

}  // namespace

void Survivors::read(storage::Reader& store, const ContextId& context) {
  Survivors found{forgot_at};
  store.for_each(keys::under(keys::of(context, keys::Row::kValue)),
                 [&](std::string_view, std::string_view row) {
                   found.values.push_back(start_of_digest(Value::decode(row)));
                 });
  update(found);
}

void Survivors::update(const Survivors& other) {
  if (other.forgot_at < forgot_at) return;
  if (other.forgot_at > forgot_at) *this = {other.forgot_at};
  values.insert(values.end(), other.values.begin(), other.values.end());
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

uint64_t erase_doubtful(Repository& repository, Transaction& transaction,
                        const Survivors& survivors) {
  const WriteTimes times(*transaction);
  std::unordered_set<ValueId> doubtful;
  transaction->values().for_each_stored([&](ValueId id, const Value& value) {
    if (!std::ranges::binary_search(survivors.values, start_of_digest(value)) &&
        !times.is_after(id, survivors.forgot_at)) {
      doubtful.insert(id);
    }
  });
  if (doubtful.empty()) return 0;
  const ForgetTarget target{.scope = Erasure::Scope::kContext,
                            .is_spared = [&](ValueId id) { return !doubtful.contains(id); }};
  // The scope is kKey with an empty key. Replayed in another copy, such an erasure removes the
  // values that it lists, and searches for no text.
  Erasure erasure{.id = repository.random().draw<ErasureId>(),
                  .scope = Erasure::Scope::kKey,
                  .requested_at = transaction.now(),
                  .erase_at = transaction.now(),
                  .whole = affected_values(*transaction, target).whole};
  if (erasure.whole.empty()) return 0;
  hide(transaction, erasure, "",
       "left out of a restore: a later forget may have been meant for it");
  erase(transaction, erasure.serial);
  return erasure.whole.size();
}

}  // namespace ctxvc::backup
