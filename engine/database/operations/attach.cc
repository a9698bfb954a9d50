#include "base/limits.h"
#include "base/text.h"
#include "engine/database/database.h"
#include "engine/repository/history/attaching.h"
#include "engine/repository/history/page.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {

namespace {

// An upload's handle holds all that the daemon must know of it, so any daemon can take the next
// part. `finish_upload` trusts none of it.
struct UploadHandle {
  uint64_t size = 0;
  std::string first_commit;  // Its id, if the upload has created the context.
  std::vector<ValueId> chunks;

  std::string encode(const Context& context) const {
    Encoder out;
    out.bytes(context.id().view()).number(size).text(first_commit);
    for (const ValueId chunk : chunks) out.number(raw(chunk));
    return to_hex(out.take());
  }

  static UploadHandle decode(const Context& context, std::string_view text) {
    UploadHandle handle;
    if (text.empty()) return handle;
    try {
      const std::string bytes = from_hex(text).value_or("");
      Decoder in(bytes);
      if (in.id<ContextId>() != context.id()) Decoder::malformed();
      handle.size = std::min<uint64_t>(in.number(), limits::kAttachmentBytesMax);
      handle.first_commit = in.text();
      while (!in.done() && handle.chunks.size() <= kChunksMax)
        handle.chunks.push_back(ValueId{in.number()});
    } catch (const Error&) {
      refuse("`upload` is not from an earlier part in this context; send the file again");
    }
    return handle;
  }
};

Outcome<Attached> take_part(Engine& engine, const AttachRequest& request) {
  std::string first_commit;
  // A context exists only with a commit, so an upload to a new one starts with an empty commit.
  if (request.upload.empty() && !engine.repository.lock(request.context)) {
    const std::string_view expect = request.options.expect;
    Outcome<Committed> started =
        perform(engine, {.context = request.context,
                         .options = {.branch = request.options.branch,
                                     .author = request.options.author,
                                     .expect = expect.empty() ? "none" : expect,
                                     .subjects = request.options.subjects},
                         .may_create = true,
                         .edit = [](RuledDraft&) { return Edited{"Start an upload"}; }});
    if (const auto* done = std::get_if<Committed>(&started)) {
      first_commit = done->commit.hex();
    } else if (!expect.empty()) {
      return std::get<Conflict>(std::move(started));
    }
  }
  Transaction transaction = engine.repository.open(request.context);
  transaction->branch(request.options.branch.empty() ? kMainBranch : request.options.branch,
                      transaction.now());
  UploadHandle handle = UploadHandle::decode(*transaction, request.upload);
  if (request.upload.empty()) handle.first_commit = first_commit;
  if ((handle.size += request.bytes.size()) > limits::kAttachmentBytesMax)
    refuse_oversized_attachment();
  add_upload_part(*transaction, request.bytes, handle.chunks);
  transaction.save();
  return Attached{handle.encode(*transaction)};
}

Outcome<Attached> take_last_part(Engine& engine, const AttachRequest& request) {
  Attached attached;
  WriteOptions options = request.options;
  // The caller expected no context, and doesn't know of the commit that the upload began with.
  std::string first_commit;
  if (options.expect == "none" && !request.upload.empty()) {
    first_commit =
        UploadHandle::decode(*engine.repository.open(request.context), request.upload).first_commit;
    if (!first_commit.empty()) options.expect = first_commit;
  }
  Outcome<Committed> outcome = perform(
      engine, {.context = request.context,
               .options = options,
               .may_create = true,
               .edit = [&](RuledDraft& ruled) -> EditResult {
                 Draft& draft = ruled.draft();
                 std::string name(request.name);
                 ruled.pii_filter().pass(name, "the attachment's name");
                 const UploadHandle handle = UploadHandle::decode(draft.context(), request.upload);
                 const AttachmentId id =
                     finish_upload(draft, {handle.chunks, request.bytes, name, request.type});
                 attached.attachment =
                     load_attachment(draft.context(), id, *draft.state().attachments().find(id));
                 if (draft.changes().empty()) return Unchanged{};
                 return Edited{};
               }});
  if (auto* conflict = std::get_if<Conflict>(&outcome)) return std::move(*conflict);
  attached.committed = std::get<Committed>(std::move(outcome));
  return attached;
}

// Removes the parts of an upload that was refused, or that repeated an attachment.
void clean_up(Repository& repository, const AttachRequest& request) {
  if (request.upload.empty()) return;
  try {
    repository.retrying([&] {
      Transaction transaction = repository.open(request.context);
      discard_unused(*transaction, UploadHandle::decode(*transaction, request.upload).chunks);
      if (transaction->has_unsaved_changes()) transaction.save_in_passing();
    });
  } catch (const Error&) {
    // `gc` removes them later.
  }
}

}  // namespace

Outcome<Attached> Database::attach(const AttachRequest& given) {
  require_optional_name(given.name, "the attachment's name");
  require_optional_name(given.type, "the attachment's type");
  // Equal bytes are stored once, which is all that a request id would ensure.
  AttachRequest request = given;
  request.options.request_id = {};
  return engine_.run([&]() -> Outcome<Attached> {
    try {
      if (request.more) return take_part(engine_, request);
      Outcome<Attached> outcome = take_last_part(engine_, request);
      clean_up(*repository_, request);
      return outcome;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kInvalid) clean_up(*repository_, request);
      throw;
    }
  });
}

AttachmentList Database::list_attachments(std::string_view context, std::string_view rev,
                                          std::string_view page) {
  return engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    // A cursor holds the commit's serial, and how many of its attachments are done.
    std::vector<uint64_t> cursor =
        page.empty()
            ? std::vector<uint64_t>{raw(ctxvc::resolve(*transaction, rev, transaction.now())
                                            .commit->serial),
                                    0}
            : read_page_cursor(*transaction, page, 2);
    const Reading reading(engine_, *transaction, cursor[0], 0);
    const State::Attachments& all = reading.state().attachments();
    AttachmentList list;
    PageBudget budget;
    for (; cursor[1] < all.size() && !budget.full(); ++cursor[1]) {
      const auto& [id, values] = all.at_index(cursor[1]);
      std::optional<StoredAttachment> found = load_attachment(*transaction, id, values);
      if (!found) continue;
      budget.spend(sizeof(StoredAttachment) + found->name.size());
      list.attachments.push_back(std::move(*found));
    }
    if (cursor[1] < all.size()) list.next = page_cursor(*transaction, std::move(cursor));
    return list;
  });
}

AttachmentPage Database::read_attachment(std::string_view context, std::string_view id,
                                         std::string_view page) {
  return engine_.run([&] {
    const Transaction transaction = repository_->open(context);
    std::optional<StoredAttachment> found = find_attachment(*transaction, id);
    if (!found) {
      fail(ErrorCode::kNotFound,
           "context {} has no attachment {}, or it has been forgotten; `attachments` lists them",
           in_quotes(context), in_quotes(id));
    }
    AttachmentPage part{std::move(*found)};
    const std::vector<ValueId>& chunks = part.attachment.values->chunks;
    size_t index = page.empty() ? 0 : read_page_cursor(*transaction, page, 1)[0];
    for (; index < chunks.size() && part.bytes.size() < kChunkBytesMax; ++index) {
      part.bytes += transaction->values().require_stored(chunks[index]).bytes;
    }
    if (index < chunks.size()) part.next = page_cursor(*transaction, {index});
    return part;
  });
}

}  // namespace ctxvc
