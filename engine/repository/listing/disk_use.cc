#include "engine/repository/listing/disk_use.h"

#include "engine/repository/format/keys.h"
#include "engine/repository/listing/contexts.h"

namespace ctxvc {
namespace {

constexpr uint64_t kWeighedBytesMax = 256 * 1024;
// Less than this is too few blocks to tell how well the rows compress.
constexpr uint64_t kSampleBytesMin = 128 * 1024;

struct Size {
  uint64_t estimated = 0;
  uint64_t weighed = 0;  // The uncompressed size of its rows, counted up to about kWeighedBytesMax.

  bool is_small() const { return weighed < kWeighedBytesMax; }
};

Size size_of(storage::Store& store, const ContextId& id) {
  const std::string prefix = keys::of_context(id);
  Size size{.estimated = store.disk_bytes(keys::under(prefix))};
  store.scan(keys::under(prefix), [&](std::string_view key, std::string_view row) {
    size.weighed += key.size() - prefix.size() + row.size();
    return size.is_small();
  });
  return size;
}

}  // namespace

// The store estimates in whole blocks, which would give most small contexts nothing and a few a
// whole block. So the small contexts' estimates are summed, and divided among them in proportion to
// the uncompressed size of their rows.
DiskUse disk_use(Repository& repository, std::string_view prefix, std::string_view page,
                 std::string_view containing) {
  ContextList list = list_contexts(repository, prefix, page, containing);
  DiskUse use{.next = std::move(list.next)};
  std::vector<Size> sizes;
  Size small;
  for (ContextInfo& context : list.contexts) {
    const auto id = repository.names().find(context.name);
    if (!id) continue;
    use.contexts.push_back({std::move(context.name), 0});
    const Size& size = sizes.emplace_back(size_of(repository.store(), *id));
    if (!size.is_small()) continue;
    small.estimated += size.estimated;
    small.weighed += size.weighed;
  }
  const double compression =
      small.estimated < kSampleBytesMin
          ? 1
          : std::min(1.0, static_cast<double>(small.estimated) / small.weighed);
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Size& size = sizes[i];
    use.contexts[i].bytes =
        size.is_small() ? static_cast<uint64_t>(size.weighed * compression) : size.estimated;
  }
  return use;
}

}  // namespace ctxvc
