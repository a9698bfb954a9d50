#pragma once

#include <memory>

#include "base/http_client/client.h"

namespace ctxvc::http_client {

// While this many requests are in flight, a further one fails immediately.
inline constexpr size_t kRequestsUnderWayMax = 256;

// Makes a client that drives all its requests on one thread, which starts with the first request.
std::unique_ptr<Client> make_curl_client();

}  // namespace ctxvc::http_client
