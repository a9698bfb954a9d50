#pragma once

#include "rpc/service/call.h"
#include "rpc/service/settings_file.h"

namespace ctxvc {

// The daemon's side of one of the engine's modules. Each folder in modules/ defines
// `service_module` in a namespace of its name.
struct ServiceModule {
  std::vector<std::string_view> settings_keys;  // At the top of the configuration file.
  void (*read_settings)(const SettingsFile&, TypeMap& settings) = [](auto&, auto&) {};
  void (*add_handlers)(Handlers&);
  // It must read only memory.
  void (*add_metrics)(Database&, Exposition&) = [](auto&, auto&) {};
};

// One of each that the build has.
std::vector<ServiceModule> service_modules();

}  // namespace ctxvc
