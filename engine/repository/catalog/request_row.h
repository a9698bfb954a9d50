#pragma once

#include "engine/repository/catalog/request_log.h"

namespace ctxvc {

// Reads a row of the request log.
RequestRecord decode_request(std::string_view row);

}  // namespace ctxvc
