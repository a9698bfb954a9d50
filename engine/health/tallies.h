#pragma once

namespace ctxvc {

// What has lately happened to callers' writes and reads, in memory. Thread-safe.
class Tallies {};

}  // namespace ctxvc
