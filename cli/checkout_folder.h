#pragma once

#include <string>
#include <vector>

namespace ctxvc::cli {

struct File {
  std::string name;  // With no slash, and never a user's text as it came.
  std::string content;
};

// Makes `folder` hold just `files` and a hidden manifest, for their owner alone. Throws kInvalid
// and changes nothing if it holds anything but the unedited files of an earlier call.
void write_checkout(const std::string& folder, const std::vector<File>& files);

}  // namespace ctxvc::cli
