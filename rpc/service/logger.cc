#include "rpc/service/logger.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "base/json.h"

namespace ctxvc {

Logger::Logger(Level threshold, Format format)
    : threshold_(threshold),
      format_(format),
      sink_(std::make_shared<spdlog::logger>("ctxvcd",
                                             std::make_shared<spdlog::sinks::stderr_sink_mt>())) {
  sink_->set_level(spdlog::level::trace);
  sink_->set_pattern(format == Format::kJson
                         ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                         : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v",
                     spdlog::pattern_time_type::utc);
}

void Logger::write(Level level, std::string_view line) const {
  emit(level, format_ == Format::kJson ? json::quote(line) : std::string(line));
}

void Logger::write_call(Level level, std::string_view line, const CallFields& call) const {
  if (format_ == Format::kText) {
    return emit(level, fmt::format("{} in {} us, trace {}", line, call.duration_us, call.trace_id));
  }
  emit(level, fmt::format(R"({},"operation":"{}","outcome":"{}","duration_us":{},"trace_id":"{}")",
                          json::quote(line), call.operation, call.outcome, call.duration_us,
                          call.trace_id));
}

void Logger::emit(Level level, std::string_view text) const {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  if (wants(level)) sink_->log(kLevels.at(static_cast<size_t>(level)), text);
}

}  // namespace ctxvc
