#include "engine/repository/format/restore_generation.h"

#include <algorithm>

#include "engine/repository/format/keys.h"

namespace ctxvc {

uint64_t restore_generation_of(storage::Reader& store) {
  const auto row = store.get(keys::only_row_of(keys::Table::kRestoreGeneration));
  return row ? Decoder(*row).number() : 0;
}

// The generation comes from the clock, because a backup knows nothing of the restores that came
// after it, and so a plain counter could repeat.
void start_restore_generation(storage::Store& store, Time now) {
  const int64_t seconds = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count();
  const uint64_t restore_generation =
      std::max<uint64_t>(restore_generation_of(store) + 1, std::max<int64_t>(seconds, 0));
  storage::Batch batch;
  batch.put(keys::only_row_of(keys::Table::kRestoreGeneration),
            Encoder().number(restore_generation).take());
  std::ignore = store.write(batch);
}

uint64_t next_epoch(storage::Reader& store, uint64_t epoch) {
  // This allows a million epochs for each second between restores, and keeps an epoch within the 53
  // bits that a JavaScript number can hold.
  constexpr int kEpochBits = 20;
  return std::max(epoch + 1, restore_generation_of(store) << kEpochBits);
}

}  // namespace ctxvc
