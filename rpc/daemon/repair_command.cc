#include "rpc/daemon/repair_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "engine/repository/transfer/repair/repair.h"
#include "rpc/daemon/data_folder.h"

namespace ctxvc {

void run_repair(const std::string& data) {
  if (std::error_code missing; std::filesystem::is_empty(data + "/store", missing) || missing) {
    refuse("there is no store in {}; give the data folder with --data", in_quotes(data));
  }
  require_own_store(data);
  ::umask(S_IRWXG | S_IRWXO);
  const DataFolder folder(data);
  SecureRandom random;
  const Repaired repaired = repair(folder.store_folder(), SystemClock(), random);
  if (repaired.kept_in.empty()) {
    return fmt::print("No damage in {} contexts. Nothing was changed.\n", repaired.contexts_whole);
  }
  for (const std::string& line : repaired.damaged_files) fmt::print("damaged: {}\n", line);
  for (const auto& [context, what] : repaired.losses) {
    fmt::print("lost{}: {}\n", context.empty() ? "" : " in " + in_quotes(context), what);
  }
  fmt::print(
      "Contexts: {} whole, {} mended, {} lost. The store verifies.\n"
      "The old files are in {}.\n"
      "They hold data that has been or will be forgotten, and no erasure reaches them. Delete "
      "them\n"
      "once you have no more use for them.\n",
      repaired.contexts_whole, repaired.contexts_mended, repaired.contexts_lost, repaired.kept_in);
}

}  // namespace ctxvc
