#pragma once

#include <kj/async-io.h>
#include <kj/io.h>

namespace ctxvc::wire {

enum class End {
  kClient,
  kServer,  // Stops reading while the peer doesn't, so that unread answers can't pile up.
};

// A stream over a connected socket, tuned for many small messages in each direction.
//
// KJ's own stream makes a system call for each header and each body. It also always polls for
// writability, which wakes each side every time that the other reads. Together those cost a tenth
// of a turn. This stream reads ahead, coalesces the writes of one pass of the event loop, and polls
// for writability only when the socket is full.
kj::Own<kj::AsyncIoStream> open_stream(kj::UnixEventPort& events, kj::AutoCloseFd socket, End end);

}  // namespace ctxvc::wire
