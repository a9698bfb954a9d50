#pragma once

#include <string>

#include "base/json_writer.h"
#include "engine/repository/graph/checkpoint.h"

// A run's input and a task's writes often repeat the whole state, as when a subgraph starts or
// returns. Packing replaces what the commit's state has by references to it. It also lifts each
// member `$s` of a tagged object, such as the node that a `Send` names, out of the text and into a
// structure value, where `forget` doesn't cut it.
namespace ctxvc::graph {

class Packer {
 public:
  // Both must outlive it.
  Packer(Context& context, const State& state) : context_(context), state_(state) {}

  // `value` is what was written to `channel`. Throws kInvalid if it refers to no message.
  std::string pack_write(std::string_view channel, json::View value);
  // What has been lifted so far, in order.
  const json::Array& lifted() const { return lifted_; }

 private:
  std::string pack(std::string_view channel, json::View value);
  std::string pack_messages(json::View list);

  Context& context_;
  const State& state_;
  json::Array lifted_;
};

class Unpacker {
 public:
  // The context and the JSON of `lifted` must outlive it.
  Unpacker(Context& context, Serial commit, json::View lifted)
      : context_(context), commit_(commit), lifted_(lifted.elements()) {}

  // Give it the values in the order in which they were packed.
  std::string unpack(json::View value);

 private:
  json::View next_lifted() { return next_ < lifted_.size() ? lifted_[next_++] : json::View("0"); }

  Context& context_;
  const Serial commit_;
  std::vector<json::View> lifted_;
  size_t next_ = 0;
};

ValueId number_in(json::View number);
// The stored message that a saver means by this number. Throws kInvalid if there is none.
ValueId message_meant(Context& context, json::View number);

}  // namespace ctxvc::graph
