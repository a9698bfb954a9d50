#include "rpc/daemon/daemon.h"

#include <kj/async-io.h>
#include <kj/async-unix.h>
#include <sys/stat.h>

#include <csignal>

#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/scheduling/last_seen.h"
#include "engine/repository/transfer/repair/repair.h"
#include "rpc/daemon/data_folder.h"
#include "rpc/daemon/network.h"
#include "rpc/service/service_module.h"
#include "storage/postgres/postgres_store.h"
#include "storage/rocksdb/rocks_store.h"

namespace ctxvc {
namespace {

void prepare_process() {
  ::umask(S_IRWXG | S_IRWXO);
  kj::UnixEventPort::captureSignal(SIGTERM);
  kj::UnixEventPort::captureSignal(SIGINT);
  std::signal(SIGXFSZ, SIG_IGN);  // A file that can't grow is a failed write, not an exit.
}

// KJ's own messages may quote what a peer sent, so only their file and line are logged.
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

void check_clock(Repository& repository, const Config& config, const Logger& logger) {
  try {
    require_believable_clock(repository, !config.retention.empty());
    mark_seen(repository);
  } catch (const Error& error) {
    // A full or damaged disk must not keep the daemon from serving what it can.
    if (error.code() == ErrorCode::kFailed) throw;
    logger.warn("the store's record of the time could not be checked or renewed");
  }
}

void disown_backups_of_original(storage::Store& store, const std::string& home,
                                const Logger& logger) {
  for (const backup_folders::Folder& folder : backup_folders::keep_only_those_of(store, home)) {
    logger.warn(fmt::format(
        "this store has been moved or copied, so its erasures no longer go to the backups in {}; "
        "if it has replaced the original, back it up there again",
        folder.path));
  }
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
  const JumpFilteredClock clock(wall_clock, boot_clock,
                                [&](std::string_view line) { logger.warn(line); });
  SecureRandom random;
  Database database(*store, clock, random,
                    {.cache_bytes = config.cache_bytes - block_cache_bytes,
                     .memory_budget_bytes = config.memory_budget_bytes,
                     .vocabulary_path = config.vocabulary,
                     .retention = config.retention,
                     .model = config.model,
                     .embeddings = config.embeddings,
                     .module_settings = config.module_settings,
                     .wake = [&](std::string_view context) { watchers.notify(context); },
                     .inform = [&](const std::string& line) { logger.info(line); },
                     .warn = [&](const std::string& line) { logger.warn(line); }});
  if (config.only_accepts_clock) {
    mark_seen(database.engine().repository);
    return logger.info("the clock is accepted; start the daemon again");
  }
  check_clock(database.engine().repository, config, logger);
  disown_backups_of_original(*store, is_local ? folder->identity() : store->identity(), logger);

  Dispatcher dispatcher(database);
  Monitor monitor(database, dispatcher, clock, logger, config.cache_bytes - block_cache_bytes);
  for (const ServiceModule& each : service_modules())
    monitor.add_source_of_metrics(each.add_metrics);
  const Network network(io, config, descriptors,
                        {database, dispatcher, watchers, io.provider->getTimer(), monitor}, logger);
  database.start_background_work();

  const auto on_signal = io.unixEventPort.onSignal(SIGTERM)
                             .exclusiveJoin(io.unixEventPort.onSignal(SIGINT))
                             .then([&](siginfo_t) { dispatcher.stop(); })
                             .eagerlyEvaluate(nullptr);

  logger.info(fmt::format("ctxvcd {} serves {} at unix:{}", CTXVC_VERSION,
                          is_local ? config.data : "a PostgreSQL database", config.socket));
  dispatcher.run(io.waitScope);
  logger.info("stopping");
}

}  // namespace ctxvc
