#pragma once

#include <string>

#include "base/bytes.h"

namespace ctxvc {

// JSON that is attached to a commit afterwards, and so is not covered by the commit's id.
struct Note {
  Time time;
  ValueId author;
  ValueId content;
  Digest digest;  // Of the content.

  std::string encode() const {
    return Encoder()
        .time(time)
        .number(raw(author))
        .number(raw(content))
        .bytes(digest.view())
        .take();
  }
  static Note decode(std::string_view row) {
    Decoder in(row);
    return {in.time(), ValueId{in.number()}, ValueId{in.number()}, in.id<Digest>()};
  }
};

}  // namespace ctxvc
