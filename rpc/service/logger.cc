#include "rpc/service/logger.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "base/json_writer.h"

namespace ctxvc {

namespace {

// The sink's pattern opens the object, with the time and the level.
std::string rest_of(const json::Object& fields) { return fields.json().substr(1); }

}  // namespace

Logger::Logger(Level threshold, Format format)
    : threshold_(threshold),
      format_(format),
      sink_(std::make_shared<spdlog::logger>("ctxvcd",
                                             std::make_shared<spdlog::sinks::stderr_sink_mt>())) {
  sink_->set_level(spdlog::level::trace);
  sink_->set_pattern(format == Format::kJson ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)"
                                             : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v",
                     spdlog::pattern_time_type::utc);
}

void Logger::write(Level level, std::string_view line) const {
  emit(level,
       format_ == Format::kJson ? rest_of(json::Object().add("message", line)) : std::string(line));
}

void Logger::write_call(Level level, std::string_view line, const CallFields& call) const {
  if (format_ == Format::kText) {
    return emit(level, fmt::format("{} in {} us, trace {}", line, call.duration_us, call.trace_id));
  }
  json::Object fields;
  fields.add("message", line).add("operation", call.operation).add("outcome", call.outcome);
  emit(level, rest_of(fields.add("duration_us", call.duration_us).add("trace_id", call.trace_id)));
}

void Logger::emit(Level level, std::string_view text) const {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  if (wants(level)) sink_->log(kLevels.at(static_cast<size_t>(level)), text);
}

}  // namespace ctxvc
