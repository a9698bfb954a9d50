#include "engine/repository/format/format.h"

#include "engine/repository/format/keys.h"

namespace ctxvc {

namespace {

std::string format_key() { return keys::only_row_of(keys::Table::kFormat); }

// During an upgrade, the row ends with the format that some rows may still have.
std::string format_row(const Salt& salt, std::optional<uint64_t> upgrading_from = std::nullopt) {
  Encoder row;
  row.number(kFormatVersion).bytes(salt.view());
  if (upgrading_from) row.number(*upgrading_from);
  return row.take();
}

// Returns false if another daemon has changed the row first.
bool replace_format_row(storage::Store& store, std::optional<std::string> before, std::string after,
                        storage::Batch batch = {}) {
  batch.require(format_key(), std::move(before));
  batch.put(format_key(), std::move(after));
  if (!store.write(batch)) return false;
  store.sync();
  return true;
}

// An upgrade may write most rows again before compaction frees the old ones. This write is refused
// unless there is room for that beside the disk's reserve, so a tight disk stops an upgrade before
// it has changed anything.
void begin_upgrade(storage::Store& store, const std::string& before, std::string after) {
  // Compaction keeps up with a larger store's rewriting.
  constexpr uint64_t kRoomBytesMax = uint64_t{256} << 20;
  try {
    replace_format_row(store, before, std::move(after),
                       {.bytes_to_follow = std::min(store.disk_bytes(), kRoomBytesMax)});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnavailable) throw;
    fail(error.code(), "the store is not upgraded, and its old release can still open it: {}",
         error.what());
  }
}

}  // namespace

bool is_being_upgraded(storage::Reader& store) {
  const std::string row = store.get(format_key()).value();
  Decoder in(row);
  in.number();
  in.id<Salt>();
  return !in.done();
}

void end_upgrade(storage::Store& store) {
  const std::string row = store.get(format_key()).value();
  Decoder in(row);
  in.number();
  replace_format_row(store, row, format_row(in.id<Salt>()), {.makes_room = true});
}

Salt open_format(storage::Store& store, Random& random) {
  if (store.get(keys::only_row_of(keys::Table::kMoveUnderWay))) {
    fail(ErrorCode::kFailed, "a move into this store did not finish; run the same move again");
  }
  const std::string key = format_key();
  if (const auto row = store.get(key)) {
    Decoder in(*row);
    const uint64_t version = in.number();
    if (version > kFormatVersion) {
      fail(ErrorCode::kFailed,
           "this store has format {}, but this release reads only up to format {}; upgrade ctxvc",
           version, kFormatVersion);
    }
    const auto salt = in.id<Salt>();
    if (version < kFormatVersion) begin_upgrade(store, *row, format_row(salt, version));
    return salt;
  }
  if (store.has_any(keys::under(""))) {
    if (store.get(key)) return open_format(store, random);  // Another daemon was just ahead.
    fail(ErrorCode::kFailed, "the data folder holds another program's database; choose another");
  }
  const auto salt = random.draw<Salt>();
  return replace_format_row(store, std::nullopt, format_row(salt)) ? salt
                                                                   : open_format(store, random);
}

}  // namespace ctxvc
