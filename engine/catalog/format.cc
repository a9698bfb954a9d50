#include "engine/catalog/format.h"

#include "engine/history/keys.h"
#include "engine/migration/mark.h"

namespace ctxvc {

Salt open_format(storage::Store& store, Random& random) {
  if (store.get(migration::kMarkKey)) {
    fail(ErrorCode::kFailed,
         "a move into this store did not finish; run the same `ctxvcd --migrate-to` again");
  }
  const std::string key = keys::start(keys::Table::kFormat).take();
  if (const auto row = store.get(key)) {
    Decoder in(*row);
    if (const uint64_t version = in.number(); version > kFormatVersion) {
      fail(ErrorCode::kFailed,
           "this store has format {}, but this ctxvcd reads only up to format {}; upgrade ctxvc",
           version, kFormatVersion);
    }
    return in.id<Salt>();
  }
  bool has_rows = false;
  store.scan(keys::under(""), [&](std::string_view, std::string_view) {
    has_rows = true;
    return false;
  });
  if (has_rows) {
    if (store.get(key)) return open_format(store, random);  // Another daemon was just ahead.
    fail(ErrorCode::kFailed, "the data folder holds another program's database; choose another");
  }
  storage::Batch batch;
  batch.require(key, std::nullopt);
  const auto salt = random.draw<Salt>();
  batch.put(key, Encoder().number(kFormatVersion).bytes(salt.view()).take());
  if (!store.write(batch)) return open_format(store, random);
  store.sync();
  return salt;
}

}  // namespace ctxvc
