#include "engine/repository/transfer/bundle/transfers.h"

#include "engine/repository/transfer/bundle/packer.h"
#include "engine/repository/transfer/bundle/parse.h"

namespace ctxvc::bundle {
namespace {

constexpr size_t kTransfersMax = 16;

std::string owner_of(const UnbundleRequest& part) {
  return Encoder().bytes("in").text(part.context).text(part.within).take();
}

}  // namespace

// One transfer. It holds a slot for as long as it exists.
class Transfers::Transfer {
 public:
  Transfer(Transfers& all, std::string owner, FairShare::Slot slot)
      : owner(std::move(owner)), all_(all), slot_(std::move(slot)) {}

  [[nodiscard]] bool append(std::string_view part) {
    if (bytes.size() + part.size() > kBytesMax) {
      refuse("the bundle is over the limit of {} MiB; move the store with `backup`",
             kBytesMax / limits::kMiB);
    }
    // The call that takes the last part also reads the context, and must not compete with this.
    charge_ = MemoryCharge::for_this_call(all_.repository_.memory_budget());
    if (!charge_.try_resize(bytes.size() + part.size())) return false;
    bytes += part;
    return true;
  }

  // Lets the bytes wait for the next call, which may run on another thread.
  void detach_from_call() {
    charge_ = MemoryCharge(all_.repository_.memory_budget());
    charge_.force(bytes.size());
  }

  const std::string owner;
  Time waiting_since;
  std::optional<Packer> packer;
  std::string bytes;

 private:
  Transfers& all_;
  FairShare::Slot slot_;
  MemoryCharge charge_;
};

Transfers::Transfers(Repository& repository) : repository_(repository), slots_(kTransfersMax) {}

Transfers::~Transfers() = default;

std::unique_ptr<Transfers::Transfer> Transfers::resume(std::string_view handle,
                                                       const std::string& owner,
                                                       const CallerId& caller) {
  abandon_idle();
  if (handle.empty()) {
    std::optional<FairShare::Slot> slot = slots_.try_take(caller);
    if (!slot)
      fail(ErrorCode::kUnavailable, "too many bundles are on their way; try again in a minute");
    return std::make_unique<Transfer>(*this, owner, std::move(*slot));
  }
  const MutexLock lock(mutex_);
  const auto found = waiting_.find(handle);
  if (found == waiting_.end() || found->second->owner != owner) {
    refuse("that page or upload is unknown, used or over a minute old; start again");
  }
  return std::move(waiting_.extract(found).mapped());
}

std::string Transfers::suspend(std::unique_ptr<Transfer> transfer, std::string handle) {
  if (handle.empty()) handle = repository_.random().draw<Salt>().hex();
  transfer->detach_from_call();
  transfer->waiting_since = repository_.clock().now();
  const MutexLock lock(mutex_);
  waiting_.emplace(handle, std::move(transfer));
  return handle;
}

void Transfers::abandon_idle() {
  const Time now = repository_.clock().now();
  const MutexLock lock(mutex_);
  std::erase_if(waiting_, [&](const auto& each) {
    return abs(now - each.second->waiting_since) >= kTransferIdleMax;
  });
}

Transfers::Page Transfers::send(std::string_view context, std::string_view inventory,
                                bool erasures_only, std::string_view page, const CallerId& caller) {
  std::unique_ptr<Transfer> transfer = resume(page, "out" + std::string(context), caller);
  std::optional<Packer>& packer = transfer->packer;
  if (!packer) packer.emplace(repository_, context, Inventory::decode(inventory), erasures_only);
  Page made{packer->next_page()};
  if (!packer->done()) made.next = suspend(std::move(transfer));
  return made;
}

// If the memory budget has no room for the part, the upload waits for the caller to send it again.
std::unique_ptr<Transfers::Transfer> Transfers::resume_with(const UnbundleRequest& part,
                                                            std::string_view upload) {
  std::unique_ptr<Transfer> transfer = resume(upload, owner_of(part), part.caller);
  if (transfer->append(part.bytes)) return transfer;
  if (!upload.empty()) suspend(std::move(transfer), std::string(upload));
  throw Error(ErrorCode::kUnavailable, kMemoryBudgetIsFull);
}

std::string Transfers::hold(const UnbundleRequest& part, std::string_view upload) {
  std::unique_ptr<Transfer> transfer = resume_with(part, upload);
  // Refuse a file that is not a bundle at its first part, rather than after a large upload.
  if (transfer->bytes.size() > kMagic.size() && !has_known_magic(transfer->bytes)) {
    parse(transfer->bytes);
  }
  return suspend(std::move(transfer));
}

Outcome<Unbundled> Transfers::finish(UnbundleRequest last, std::string_view upload) {
  const std::unique_ptr<Transfer> transfer = resume_with(last, upload);
  last.bytes = transfer->bytes;
  return unbundle(repository_, last);
}

}  // namespace ctxvc::bundle
