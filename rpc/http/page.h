#pragma once

#include "rpc/http/exchange.h"
#include "rpc/http/tickets.h"

// The web page of docs/inspector.md. Its files hold nothing of the store, so they are public.
namespace ctxvc::http {

bool is_page(std::string_view path);
// The exchange's path must be one of the page's.
kj::Promise<void> send_page(const Exchange& exchange);

// Trades the ticket in the header `Ctxvc-Ticket` for its token.
kj::Promise<void> sign_in(Tickets& tickets, const Exchange& exchange);

}  // namespace ctxvc::http
