#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming)
}

namespace ctxvc {

// The daemon's log, on standard error. Thread-safe. Nothing that a caller sent belongs in it:
// a log is a copy that erasure can't reach.
class Logger {
 public:
  enum class Level { kDebug, kInfo, kWarning, kError };

  enum class Format { kText, kJson };

  struct CallFields {
    std::string_view operation;
    std::string_view outcome;
    int64_t duration_us;
    std::string_view trace_id;
  };

  explicit Logger(Level threshold, Format format = Format::kText);

  bool wants(Level level) const { return level >= threshold_; }
  void write(Level level, std::string_view line) const;
  void write_call(Level level, std::string_view line, const CallFields& call) const;
  void info(std::string_view line) const { write(Level::kInfo, line); }
  void warn(std::string_view line) const { write(Level::kWarning, line); }

 private:
  void emit(Level level, std::string_view text) const;

  Level threshold_;
  Format format_;
  std::shared_ptr<spdlog::logger> sink_;
};

}  // namespace ctxvc
