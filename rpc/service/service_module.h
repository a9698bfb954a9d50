#pragma once

#include "rpc/service/call.h"
#include "rpc/service/settings_file.h"

namespace ctxvc {

// The daemon's side of one of the engine's modules. Each folder in rpc/service/modules/ defines
// `service_module` in a namespace of its name.
struct ServiceModule {
  std::vector<std::string_view> settings_keys;  // Its top-level keys in the configuration file.
  void (*read_settings)(const SettingsFile&, TypeMap& settings) = [](auto&, auto&) {};
  void (*add_handlers)(Handlers&);
  // Runs on the event loop, so it must read only memory.
  void (*add_metrics)(Database&, Exposition&) = [](auto&, auto&) {};
};

// Returns each module that is in the build.
std::vector<ServiceModule> service_modules();

}  // namespace ctxvc
