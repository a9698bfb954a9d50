#pragma once

#include <span>
#include <string>

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/receipt.h"

namespace ctxvc::render {

// A reply with signed reasoning can go back to its provider only if we know which prompt it
// answered, and a tool loop keeps to what that prompt recalled. Callers often attach no receipt,
// and others may have written since the render. So the daemon keeps in memory the receipt of what
// it rendered after a branch's last message, to attach to such a reply. This is only a cache:
// without it, the reasoning is left out in case of doubt.

// Call it after each render of a branch's head.
void remember_offered(const Reading& reading, std::string_view branch, const Prompt& prompt);

// The receipt to attach to a commit that appends these messages to `head`. Empty if none is needed,
// if there was no render, or if several renders differed.
std::string offered_receipt(Context& context, std::string_view branch, const State& head,
                            std::span<const std::string_view> appended);

}  // namespace ctxvc::render
