#include "rpc/server/daemon.h"

#include <kj/async-io.h>
#include <kj/async-unix.h>
#include <sys/stat.h>

#include <csignal>

#include "engine/backup/ledger_updates.h"
#include "engine/forgetting/backup_folders.h"
#include "engine/health/herald.h"
#include "engine/health/keeper.h"
#include "engine/health/watchman.h"
#include "engine/lifecycle/last_seen.h"
#include "engine/lifecycle/scheduler.h"
#include "engine/operations/retain.h"
#include "engine/repair/repair.h"
#include "engine/upkeep/runner.h"
#include "rpc/server/data_folder.h"
#include "rpc/server/jobs.h"
#include "rpc/server/network.h"
#include "storage/postgres/postgres_store.h"
#include "storage/rocks_store.h"
#include "web/curl_client.h"

namespace ctxvc {
namespace {

void prepare_process() {
  ::umask(S_IRWXG | S_IRWXO);
  kj::UnixEventPort::captureSignal(SIGTERM);
  kj::UnixEventPort::captureSignal(SIGINT);
  std::signal(SIGXFSZ, SIG_IGN);  // A file that can't grow is a failed write, not an exit.
}

// KJ's own messages may quote what a peer sent, so only their place reaches the log.
class LibraryLog final : public kj::ExceptionCallback {
 public:
  explicit LibraryLog(const Logger& logger) : logger_(logger) {}

  void logMessage(kj::LogSeverity, const char* file, int line, int, kj::String&&) override {
    logger_.write(Logger::Level::kDebug, fmt::format("KJ reported a problem at {}:{}", file, line));
  }

 private:
  const Logger& logger_;
};

std::unique_ptr<storage::Store> open_local_store(const DataFolder& folder, size_t block_cache_bytes,
                                                 const Descriptors& descriptors,
                                                 rocksdb::Env* disk) {
  folder.require_whole();
  discard_unfinished_repair(folder.store_folder());
  return storage::open_rocks_store(
      {.folder = folder.store_folder(),
       .block_cache_bytes = block_cache_bytes,
       .env = disk,
       .open_files_max = static_cast<int>(descriptors.store_files_max)});
}

void check_clock(Engine& engine, const Config& config, const Logger& logger) {
  try {
    require_believable_clock(engine, !config.retention.empty());
    mark_seen(engine);
  } catch (const Error& error) {
    // A full or damaged disk must not keep the daemon from serving what it can.
    if (error.code() == ErrorCode::kFailed) throw;
    logger.warn("the store's record of the time could not be checked or renewed");
  }
}

void disown_backups_of_original(storage::Store& store, const std::string& home,
                                const Logger& logger) {
  for (const backup_folders::Folder& folder : backup_folders::move_in(store, home)) {
    logger.warn(fmt::format(
        "this store has been moved or copied, so its erasures no longer go to the backups in {}; "
        "if it has replaced the original, back it up there again",
        folder.path));
  }
}

void schedule_retention(Scheduler& scheduler, Retention retention, const Logger& logger) {
  const Duration pause = retention.pause();
  scheduler.add(pause, [retention = std::move(retention), &logger](const auto& stop) mutable {
    const Retained done = retention.apply(stop);
    if (done.contexts_dropped + done.contexts_trimmed == 0) return;
    logger.info(fmt::format("retention dropped {} contexts, and trimmed {} commits from {}",
                            done.contexts_dropped, done.commits_removed, done.contexts_trimmed));
  });
}

}  // namespace

void run_daemon(const Config& config, rocksdb::Env* disk) {
  prepare_process();
  const Logger logger(config.log_level, config.log_format);
  LibraryLog library_log(logger);
  const Descriptors descriptors = share_descriptors(config);
  if (descriptors.connections_max < config.connections_max) {
    logger.info(fmt::format("the limit on open files allows {} connections to each listener",
                            descriptors.connections_max));
  }
  const bool is_local = config.postgres.empty();
  std::optional<DataFolder> folder;
  if (!config.data.empty()) folder.emplace(config.data, /*holds_store=*/is_local);
  const size_t block_cache_bytes = is_local ? config.cache_bytes / 4 : 0;
  const auto store = is_local ? open_local_store(*folder, block_cache_bytes, descriptors, disk)
                              : storage::open_postgres_store({.url = config.postgres});

  Watchers watchers;
  kj::AsyncIoContext io = kj::setupAsyncIo();
  const SystemClock wall_clock;
  const BootClock boot_clock;
  const WaryClock clock(wall_clock, boot_clock, [&](std::string_view line) { logger.warn(line); });
  SecureRandom random;
  Engine engine(*store, clock, random,
                {.cache_bytes = config.cache_bytes - block_cache_bytes,
                 .on_change = [&](std::string_view context) { watchers.notify(context); },
                 .vocabulary_path = config.vocabulary});
  if (config.only_accepts_clock) {
    mark_seen(engine);
    return logger.info("the clock is accepted; start the daemon again");
  }
  check_clock(engine, config, logger);
  disown_backups_of_original(*store, is_local ? folder->identity() : store->identity(), logger);
  engine.tallies().activity.configure(config.health);
  const auto warn = [&](const std::string& line) { logger.warn(line); };
  const std::unique_ptr<web::Client> web = web::make_curl_client();
  const auto model = config.model ? std::make_shared<upkeep::Model>(*config.model) : nullptr;
  upkeep::Runner upkeep(engine, *web, make_jobs(config, model), warn);
  Dispatcher dispatcher(*store);
  Monitor monitor(engine, dispatcher, clock, logger, config.cache_bytes - block_cache_bytes);
  if (model) monitor.add_check([model] { return model->problem(); });
  const Network network(
      io, config, descriptors,
      {engine, dispatcher, watchers, io.provider->getTimer(), logger, config, monitor, *web});
  health::Keeper keeper(engine, warn);
  health::Watchman watchman(engine, [&](std::string_view prefix) { watchers.notify(prefix); });
  health::Herald herald(engine, *web, config.webhook, warn);
  backup::LedgerUpdater ledgers(engine, warn);
  Scheduler scheduler(engine, warn, [&](const ContextId& context) { upkeep.add(context); });
  scheduler.add({}, [&](const std::stop_token& stop) { upkeep.work(stop); });
  scheduler.add(health::Keeper::kPause, [&](const std::stop_token&) { keeper.step(); });
  scheduler.add(health::Watchman::kPause, [&](const auto& stop) { watchman.step(stop); });
  scheduler.add(health::Herald::kPause, [&](const std::stop_token&) { herald.step(); });
  scheduler.add(backup::LedgerUpdater::kPause, [&](const std::stop_token&) { ledgers.step(); });
  scheduler.add(std::chrono::hours(1), [&](const std::stop_token&) { mark_seen(engine); });
  if (engine.is_shared())
    scheduler.add(Monitor::kProbePause, [&](const auto&) { monitor.probe(); });
  if (!config.retention.empty()) schedule_retention(scheduler, {engine, config.retention}, logger);
  const auto on_signal = io.unixEventPort.onSignal(SIGTERM)
                             .exclusiveJoin(io.unixEventPort.onSignal(SIGINT))
                             .then([&](siginfo_t) { dispatcher.stop(); })
                             .eagerlyEvaluate(nullptr);

  logger.info(fmt::format("ctxvcd {} serves {} at unix:{}", CTXVC_VERSION,
                          is_local ? config.data : "a PostgreSQL database", config.socket));
  dispatcher.run(io.waitScope);
  logger.info("stopping");
  keeper.finish();
}

}  // namespace ctxvc
