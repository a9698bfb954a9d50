#pragma once

#include <string>

#include "engine/repository/objects/label.h"

namespace ctxvc {

// JSON that is attached to a commit afterwards, and so is not covered by the commit's id.
struct Note {
  Time time;
  ValueId author;
  ValueId content;
  Digest digest;                // Of the content.
  ValueId structure{};          // What a framework needs in order to read the content, if anything.
  std::vector<LabelId> labels;  // As in `Commit`.

  std::string encode() const {
    Encoder out;
    out.time(time).number(raw(author)).number(raw(content)).bytes(digest.view());
    if (structure != ValueId::kNone || !labels.empty())
      encode_label_ids(out.number(raw(structure)), labels);
    return out.take();
  }
  static Note decode(std::string_view row) {
    Decoder in(row);
    Note note{in.time(), ValueId{in.number()}, ValueId{in.number()}, in.id<Digest>()};
    if (in.done()) return note;
    note.structure = ValueId{in.number()};
    note.labels = decode_label_ids(in);
    return note;
  }
};

}  // namespace ctxvc
