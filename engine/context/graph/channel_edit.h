#pragma once

#include <map>

#include "base/json_writer.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/conflict.h"

namespace ctxvc::graph {

// Makes a draft's facts the channels of a new checkpoint, and collects the channels that are not
// facts.
class ChannelEditor {
 public:
  using Values = std::map<std::string, std::string>;  // As JSON.

  struct Request {
    // Three JSON objects, as in `Put`.
    json::View versions;
    json::View values;
    json::View unchanged;
    bool forces;
    bool is_outer;
  };

  // `parent` may be null, and `inherited` has its channels. All must outlive the editor. With
  // `keeps_cuts`, a channel that was cut in the parent stays so.
  ChannelEditor(RuledDraft& ruled, const Checkpoint* parent, const Values& inherited,
                bool keeps_cuts)
      : ruled_(ruled), parent_(parent), inherited_(inherited), keeps_cuts_(keeps_cuts) {}

  // Returns a conflict if a channel is a user's fact, which only `force` can change.
  std::optional<Conflict> edit(const Request& request);

  // The channels that hold nothing of a user's, such as those that trigger nodes.
  const json::Object& structure() const { return structure_; }
  // Those that last one step, and those whose value an inherited fact has already.
  const Values& aside() const { return aside_; }
  // How many cuts the graph itself held in each channel that had any.
  const json::Object& cuts_seen() const { return cuts_seen_; }

 private:
  std::string with_cuts(const std::string& name, json::View value);
  void store(const std::string& name, const std::string& value);
  void remove(const std::string& name);
  void note_if_outranked(const std::string& name);

  RuledDraft& ruled_;
  const Checkpoint* parent_;
  const Values& inherited_;
  const bool keeps_cuts_;
  json::Object structure_;
  Values aside_;
  json::Object cuts_seen_;
  std::optional<std::string> outranked_;
};

}  // namespace ctxvc::graph
