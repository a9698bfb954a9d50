#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "base/paths.h"
#include "base/time.h"
#include "base/type_map.h"
#include "engine/database/embeddings/settings.h"
#include "engine/modules/model_settings.h"
#include "engine/repository/collection/retention_rule.h"
#include "rpc/proxy/provider.h"
#include "rpc/service/logger.h"

namespace ctxvc {

struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;
};

// schemas/config.example.yaml describes each setting.
struct Config {
  std::string data;
  std::string socket;
  std::string postgres;  // A URL, which may hold a password. Empty for RocksDB.
  std::string vocabulary = default_vocabulary_path();
  std::string http;
  std::string rpc;
  std::vector<std::string> hosts;
  TlsFiles tls;
  Duration http_timeout = std::chrono::seconds(30);
  size_t cache_bytes = size_t{256} << 20;
  size_t memory_budget_bytes = MemoryBudget::kDefaultBytes;
  size_t connections_max = 4096;
  std::vector<RetentionRule> retention;
  std::optional<jobs::ModelSettings> model;
  std::optional<embeddings::Settings> embeddings;
  proxy::Providers providers;
  TypeMap module_settings;
  Logger::Level log_level = Logger::Level::kInfo;
  Logger::Format log_format = Logger::Format::kText;
  bool only_accepts_clock = false;  // Set only by `--accept-clock`, not by the file.
};

// Relative paths in the file are relative to its folder. Throws kInvalid, with the line of a
// mistake.
Config read_config(const std::string& path);

}  // namespace ctxvc
