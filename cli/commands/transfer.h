#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/call.h"
#include "cli/progress.h"
#include "cli/remote.h"

// Moves a bundle out of a daemon and into one, through a file or directly.
namespace ctxvc::cli {

using Taken = Remote::Answer<wire::Unbundled>;

// One context on one daemon.
struct End {
  using Sink = std::function<void(std::string_view)>;

  Remote& daemon;
  std::string context;

  // Empty if there is no such context.
  std::string inventory() const;
  void download(std::string_view inventory, bool erasures_only, const Sink& sink) const;
};

// The receiver's checks that the user has chosen to override.
struct Overrides {
  bool force = false;
  bool with_doubtful = false;
};
Flags override_flags(Flags others);
Overrides overrides_in(const Arguments& args);

// Hands a bundle to a daemon in parts.
class Upload {
 public:
  Upload(End to, Overrides overrides) : to_(std::move(to)), overrides_(overrides) {}

  void add(std::string_view bytes);
  Taken finish();

 private:
  Taken send(std::string_view part, bool more);

  End to_;
  Overrides overrides_;
  std::string held_;
  std::string handle_;
  uint64_t sent_ = 0;
  Progress progress_{0};
};

// Starts the default store's daemon if need be.
Remote own_daemon(Call& call);

// Prints the results. With `--json`, the first is the document, and the rest go under `inherited`.
Exit report_taken(Call& call, const std::vector<Taken>& all);
void tell_of_ancestors(const Taken& taken, std::string_view cure);

}  // namespace ctxvc::cli
