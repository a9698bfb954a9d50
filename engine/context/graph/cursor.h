#pragma once

#include <span>
#include <string>

#include "engine/repository/history/context.h"

// A saver refers to the messages that it holds by their numbers in the store. A cursor says when it
// got those, so that the daemon can tell whether they still mean the same.
namespace ctxvc::graph {

enum class Held : uint8_t {
  kInvalid,   // The numbers may mean other messages, as after a drop or a restore.
  kOutdated,  // They mean the same messages, but the saver's copies may differ, as after a
              // `forget`.
  kCurrent,
};

std::string make_cursor(const Context& context, const Commit& commit, Held held);
// The worst of all the cursors.
Held check_cursors(Context& context, std::span<const std::string_view> cursors);

}  // namespace ctxvc::graph
