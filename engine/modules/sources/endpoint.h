#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"

// HTTP services that fill a policy's fields.
namespace ctxvc::sources {

// An address with `{parameters}` in its path and query. No message quotes any of it, since it may
// hold a secret.
class UrlTemplate {
 public:
  // Throws kInvalid.
  explicit UrlTemplate(std::string_view text);

  // Fills in the parameters, percent-encoded. Throws kInvalid for a value, such as `..`, that a
  // server could read as leaving its segment of the path.
  std::string expand(
      const std::function<std::string(const std::string& parameter)>& value_of) const;

 private:
  struct Piece {
    std::string text;
    std::string parameter;  // The parameter after the text. Empty in the last piece.
  };

  std::vector<Piece> pieces_;
};

// A source as the daemon's configuration describes it.
struct Endpoint {
  UrlTemplate url;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string prefix;  // Only contexts under this prefix may use it.
  Duration timeout = std::chrono::milliseconds(500);
};

using Endpoints = std::map<std::string, Endpoint>;

}  // namespace ctxvc::sources
