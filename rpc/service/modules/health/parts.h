#pragma once

#include "engine/modules/health/module.h"
#include "rpc/service/service_module.h"

namespace ctxvc::health {

void read_settings(const SettingsFile& file, TypeMap& settings);
// Exports the latest published figures, and the counts of alerts.
void add_metrics(Database& database, Exposition& page);

}  // namespace ctxvc::health
