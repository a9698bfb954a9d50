#pragma once

#include "engine/repository/history/context.h"

namespace ctxvc {

// Records which message came from each position of a context's transcript, so that importing the
// transcript again adds only what is new.
class ImportLog {
 public:
  struct Entry {
    MessageId message;
    ValueId value;  // kNone if it can't be compared with its source any more.
  };

  explicit ImportLog(Context& context) : context_(context) {}

  uint64_t size() const;
  // Whether an import has added a message, rather than only found the messages there.
  bool has_added() const;

  // `position` must be below `size`, and its entry must have been saved.
  Entry at(uint64_t position) const;
  void put(uint64_t position, Entry entry, bool was_added);

  // Records that the event with this number is applied. Returns false if it was already.
  bool take_event(uint64_t number);

 private:
  Context& context_;
};

}  // namespace ctxvc
