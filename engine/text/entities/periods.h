#pragma once

#include <chrono>
#include <string_view>
#include <vector>

namespace ctxvc::entities {

// A stretch of days that a question is about, such as "on 8 May", "in March 2023" or "last week".
struct Period {
  std::chrono::sys_days first;
  std::chrono::sys_days last;
  bool recurs = false;  // No year was given, so those days of any year are meant.
  size_t begin = 0;     // In bytes.
  size_t end = 0;

  // How many days `day` lies after the period, or if negative, before it.
  int distance_to(std::chrono::sys_days day) const;
};

// Finds them in English, Chinese and Japanese. Those that lie ahead of `today` by their very words,
// such as "tomorrow", are left out. Pure and thread-safe.
std::vector<Period> find_periods(std::string_view text, std::chrono::sys_days today);

}  // namespace ctxvc::entities
