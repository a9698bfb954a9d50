#pragma once

#include <memory>

#include "web/client.h"

namespace ctxvc::web {

// Past this many, a request fails at once.
inline constexpr size_t kRequestsUnderWayMax = 256;

// One thread, which starts with the first request, drives them all.
std::unique_ptr<Client> make_curl_client();

}  // namespace ctxvc::web
