#pragma once

#include <memory>

#include "base/http_client/client.h"

namespace ctxvc::http_client {

// Past this many, a request fails at once.
inline constexpr size_t kRequestsUnderWayMax = 256;

// One thread, which starts with the first request, drives them all.
std::unique_ptr<Client> make_curl_client();

}  // namespace ctxvc::http_client
