#include <sys/resource.h>
#include <unistd.h>

#include <future>

#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/repository/transfer/backup/ledger_updates.h"
#include "engine/repository/transfer/bundle/inventory.h"

namespace ctxvc {

namespace {

// Runs `work` without optimistic retry. Each call advances a transfer, so it can't be repeated.
template <typename Work>
auto run_once(Engine& engine, Work work) {
  return engine.run([&] {
    try {
      return work();
    } catch (const ConcurrentChange& lost) {
      throw Error(lost.code(), lost.what());
    }
  });
}

}  // namespace

backup::Taken Database::back_up(const backup::Request& request) {
  const auto take_gently = [&] {
    constexpr int kNiceBy = 10;  // Linux applies this to one thread, and to its I/O.
    ::setpriority(PRIO_PROCESS, ::gettid(), ::getpriority(PRIO_PROCESS, ::gettid()) + kNiceBy);
    return backup::take(*repository_, request);
  };
  // Use a new thread, because the caller's thread could not raise its priority again afterwards.
  return engine_.run([&] { return std::async(std::launch::async, take_gently).get(); });
}

void Database::release_backups(const std::string& folder) {
  engine_.run([&] { backup::release(*repository_, folder); });
}

std::vector<backup_folders::Folder> Database::backup_folders() {
  return engine_.run([&] { return backup::known_folders(*repository_); });
}

std::string Database::inventory(std::string_view context) {
  return engine_.run([&] { return bundle::take_inventory(*repository_, context); });
}

bundle::Transfers::Page Database::send_bundle(std::string_view context, std::string_view inventory,
                                              bool erasures_only, std::string_view page,
                                              const CallerId& caller) {
  return run_once(engine_,
                  [&] { return transfers_.send(context, inventory, erasures_only, page, caller); });
}

std::string Database::hold_bundle_part(const bundle::UnbundleRequest& part,
                                       std::string_view upload) {
  return transfers_.hold(part, upload);
}

Outcome<bundle::Unbundled> Database::unbundle(bundle::UnbundleRequest last_part,
                                              std::string_view upload) {
  last_part.check_policy = [&](std::string_view text) {
    check_policy(engine_, text, "the bundle's policy", last_part.within);
  };
  return run_once(engine_, [&] { return transfers_.finish(last_part, upload); });
}

}  // namespace ctxvc
