#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json_view.h"
#include "engine/repository/history/context.h"

// A caller sends its whole history with each call. This finds the messages that are stored already.
namespace ctxvc::calls {

// What it takes to recognise a stored message. It is cached with the value.
struct Fingerprint {
  Digest spelling;  // Of its bytes, as they came.
  Digest essence;
  std::string item_id;
  bool is_reply = false;
  bool is_reasoning = false;  // An item of the Responses API.
  bool is_cut = false;        // Some or all of it has been forgotten.

  size_t memory_bytes() const { return sizeof(Fingerprint) + item_id.size(); }
};
std::shared_ptr<const Fingerprint> fingerprint_of(Context& context, ValueId message);

// A message of a request. The hashes are computed when they are first needed.
class Given {
 public:
  // `json` must be minified, and outlive this object.
  explicit Given(std::string_view json) : json_(json) {}
  // For a message that the request only implies, by `previous_response_id`.
  explicit Given(ValueId stored) : implied_(stored) {}

  json::View json() const { return json_; }
  ValueId implied() const { return implied_; }
  const Digest& spelling() const;
  const Digest& essence() const;

 private:
  json::View json_;
  ValueId implied_{};
  mutable std::optional<Digest> spelling_;
  mutable std::optional<Digest> essence_;
};

struct Match {
  enum class Kind : uint8_t {
    kNew,
    kSame,
    kRespelled,  // It has the stored message's essence, in other bytes.
    kCut,        // It differs from the stored message only where that was cut.
    kReference,  // It only names the stored message.
  };

  Kind kind = Kind::kNew;
  size_t index = 0;  // In the stored list.
};

// The stored messages of one commit, and where each given message is among them, in order.
struct Alignment {
  std::vector<Message> stored;
  std::vector<Match> matches;

  size_t count_matched() const;
};

Alignment align(Context& context, Serial commit, std::span<const Given> given);

// The newest branches on which earlier calls were abandoned. A caller may go back to one.
std::vector<Ref> recently_abandoned(const Context& context, Time now);

}  // namespace ctxvc::calls
