"""A method for each of the daemon's operations. Written by generate.py."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import types
from ._flavours import Linked, operation
from ._steps import Steps

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Operations(Linked):
    @operation
    def ping(self, /) -> Steps[types.About]:
        return self._link.call("ping", {})

    @operation
    def stop(self, /) -> Steps[types.About]:
        """Asks the daemon to finish the calls that it has accepted, and exit."""
        return self._link.call("stop", {})

    @operation
    def commit(
        self, /, context: str, **options: Unpack[types.CommitArguments]
    ) -> Steps[types.Committed]:
        return self._link.call("commit", {"context": context, **options})

    @operation
    def show(
        self, /, context: str, **options: Unpack[types.ShowArguments]
    ) -> Steps[types.Snapshot]:
        return self._link.call("show", {"context": context, **options})

    @operation
    def get(
        self, /, context: str, key: str, **options: Unpack[types.GetArguments]
    ) -> Steps[types.Fact]:
        """`not_found` unless the fact is live."""
        return self._link.call("get", {"context": context, "key": key, **options})

    @operation
    def log(self, /, context: str, **options: Unpack[types.LogArguments]) -> Steps[types.Log]:
        return self._link.call("log", {"context": context, **options})

    @operation
    def diff(
        self, /, context: str, from_: str, **options: Unpack[types.DiffArguments]
    ) -> Steps[types.Diff]:
        return self._link.call("diff", {"context": context, "from": from_, **options})

    @operation
    def branch(
        self, /, context: str, **options: Unpack[types.BranchArguments]
    ) -> Steps[types.Refs]:
        return self._link.call("branch", {"context": context, **options})

    @operation
    def tag(self, /, context: str, **options: Unpack[types.TagArguments]) -> Steps[types.Refs]:
        return self._link.call("tag", {"context": context, **options})

    @operation
    def merge(
        self, /, context: str, rev: str, **options: Unpack[types.MergeArguments]
    ) -> Steps[types.Committed]:
        """Always makes a commit with two parents, unless there is nothing to merge."""
        return self._link.call("merge", {"context": context, "rev": rev, **options})

    @operation
    def revert(
        self, /, context: str, rev: str, **options: Unpack[types.RevertArguments]
    ) -> Steps[types.Committed]:
        """Undoes one commit's changes. Conflicts if they have been changed again since."""
        return self._link.call("revert", {"context": context, "rev": rev, **options})

    @operation
    def rollback(
        self, /, context: str, rev: str, **options: Unpack[types.RollbackArguments]
    ) -> Steps[types.Committed]:
        """Returns to a revision's state with a new commit. Needs no strategy."""
        return self._link.call("rollback", {"context": context, "rev": rev, **options})

    @operation
    def note(self, /, context: str, **options: Unpack[types.NoteArguments]) -> Steps[types.Notes]:
        return self._link.call("note", {"context": context, **options})

    @operation
    def import_messages(
        self, /, context: str, messages: list[Any], **options: Unpack[types.ImportMessagesArguments]
    ) -> Steps[types.Imported]:
        return self._link.call("import", {"context": context, "messages": messages, **options})

    @operation
    def export_messages(
        self, /, context: str = "", **options: Unpack[types.ExportMessagesArguments]
    ) -> Steps[types.Transcript]:
        return self._link.call("export", {"context": context, **options})

    @operation
    def ls(self, /, **options: Unpack[types.LsArguments]) -> Steps[types.Contexts]:
        return self._link.call("ls", {**options})

    @operation
    def expire(self, /, context: str, ttl: str) -> Steps[types.ContextInfo]:
        return self._link.call("expire", {"context": context, "ttl": ttl})

    @operation
    def drop(
        self, /, context: str = "", **options: Unpack[types.DropArguments]
    ) -> Steps[types.Dropped]:
        """Removes a context with all of its history, and returns once the store has purged its
        rows."""
        return self._link.call("drop", {"context": context, **options})

    @operation
    def watch(
        self, /, context: str, **options: Unpack[types.WatchArguments]
    ) -> Steps[types.Events]:
        return self._link.call("watch", {"context": context, **options})

    @operation
    def verify(self, /, **options: Unpack[types.VerifyArguments]) -> Steps[types.Verified]:
        """Recomputes every hash. With no context, of the whole store."""
        return self._link.call("verify", {**options})

    @operation
    def gc(self, /) -> Steps[types.Collected]:
        """Removes commits that no branch or tag reaches, and returns once the store is
        compacted."""
        return self._link.call("gc", {})

    @operation
    def set_policy(
        self, /, context: str, policy: str, **options: Unpack[types.SetPolicyArguments]
    ) -> Steps[types.Committed]:
        return self._link.call("policy/set", {"context": context, "policy": policy, **options})

    @operation
    def show_policy(
        self, /, context: str, **options: Unpack[types.ShowPolicyArguments]
    ) -> Steps[types.Policy]:
        return self._link.call("policy/show", {"context": context, **options})

    @operation
    def validate(
        self, /, context: str, **options: Unpack[types.ValidateArguments]
    ) -> Steps[types.Validation]:
        return self._link.call("validate", {"context": context, **options})

    @operation
    def review(
        self, /, context: str, **options: Unpack[types.ReviewArguments]
    ) -> Steps[types.Review]:
        return self._link.call("review", {"context": context, **options})

    @operation
    def resolve(
        self, /, context: str, key: str, **options: Unpack[types.ResolveArguments]
    ) -> Steps[types.Committed]:
        return self._link.call("resolve", {"context": context, "key": key, **options})

    @operation
    def audit(
        self, /, context: str = "", **options: Unpack[types.AuditArguments]
    ) -> Steps[types.Audit]:
        return self._link.call("audit", {"context": context, **options})

    @operation
    def deprecate(
        self, /, context: str, key: str, **options: Unpack[types.DeprecateArguments]
    ) -> Steps[types.Committed]:
        return self._link.call("deprecate", {"context": context, "key": key, **options})

    @operation
    def restore(
        self, /, context: str = "", **options: Unpack[types.RestoreArguments]
    ) -> Steps[types.Restored]:
        """Undoes a `forget` in its grace period, or else makes a fact that is not live live
        again."""
        return self._link.call("restore", {"context": context, **options})

    @operation
    def forget(
        self, /, context: str = "", **options: Unpack[types.ForgetArguments]
    ) -> Steps[types.Forgotten]:
        """Hides at once, on every branch and in every revision, and erases after the grace
        period. It reaches facts derived from what it forgets, and changes no commit id."""
        return self._link.call("forget", {"context": context, **options})

    @operation
    def render(
        self, /, context: str, **options: Unpack[types.RenderArguments]
    ) -> Steps[types.Prompt]:
        """Refuses a red state with its report, and a budget that can't hold what must stay."""
        return self._link.call("render", {"context": context, **options})

    @operation
    def why(self, /, context: str, **options: Unpack[types.WhyArguments]) -> Steps[types.Why]:
        return self._link.call("why", {"context": context, **options})

    @operation
    def inherit(
        self, /, context: str, from_: str, **options: Unpack[types.InheritArguments]
    ) -> Steps[types.Committed]:
        return self._link.call("inherit", {"context": context, "from": from_, **options})

    @operation
    def blame(self, /, context: str, **options: Unpack[types.BlameArguments]) -> Steps[types.Blame]:
        return self._link.call("blame", {"context": context, **options})

    @operation
    def search(self, /, text: str, **options: Unpack[types.SearchArguments]) -> Steps[types.Hits]:
        """Sees every write that has been answered, and doesn't wait for those that have not."""
        return self._link.call("search", {"text": text, **options})

    @operation
    def set(
        self, /, context: str, key: str, value: Any, **options: Unpack[types.SetArguments]
    ) -> Steps[types.Committed]:
        """This and the next two are short forms of `commit`."""
        return self._link.call("set", {"context": context, "key": key, "value": value, **options})

    @operation
    def unset(
        self, /, context: str, key: str, **options: Unpack[types.UnsetArguments]
    ) -> Steps[types.Committed]:
        """`not_found` if there is no such key."""
        return self._link.call("unset", {"context": context, "key": key, **options})

    @operation
    def append(
        self, /, context: str, role: str, text: str, **options: Unpack[types.AppendArguments]
    ) -> Steps[types.Committed]:
        return self._link.call(
            "append", {"context": context, "role": role, "text": text, **options}
        )

    @operation
    def create_token(
        self, /, **options: Unpack[types.CreateTokenArguments]
    ) -> Steps[types.NewToken]:
        return self._link.call("token/create", {**options})

    @operation
    def list_tokens(self, /) -> Steps[types.Grants]:
        return self._link.call("token/list", {})

    @operation
    def revoke_token(self, /, id: str) -> Steps[types.Grant]:
        return self._link.call("token/revoke", {"id": id})

    @operation
    def backup(
        self, /, folder: str, **options: Unpack[types.BackupArguments]
    ) -> Steps[types.Backup]:
        """Adds the store, as it is at one moment, to a folder on the daemon's machine."""
        return self._link.call("backup", {"folder": folder, **options})

    @operation
    def inventory(self, /, context: str) -> Steps[types.Inventory]:
        """Says what this store has of a context. It is empty if there is no such context."""
        return self._link.call("inventory", {"context": context})

    @operation
    def bundle(
        self, /, context: str, **options: Unpack[types.BundleArguments]
    ) -> Steps[types.BundlePart]:
        """Packs a context with its ids, or only what another store lacks of it."""
        return self._link.call("bundle", {"context": context, **options})

    @operation
    def unbundle(
        self, /, data: str, **options: Unpack[types.UnbundleArguments]
    ) -> Steps[types.Unbundled]:
        """Adds a bundle to a context, or creates it. A branch or tag that has diverged is a
        conflict, and then only the bundle's erasures take effect."""
        return self._link.call("unbundle", {"data": data, **options})

    @operation
    def retain(self, /, **options: Unpack[types.RetainArguments]) -> Steps[types.Retained]:
        return self._link.call("retain", {**options})

    @operation
    def status(self, /) -> Steps[types.Status]:
        return self._link.call("status", {})

    @operation
    def du(self, /, **options: Unpack[types.DuArguments]) -> Steps[types.DiskUse]:
        return self._link.call("du", {**options})

    @operation
    def refresh(
        self, /, context: str, **options: Unpack[types.RefreshArguments]
    ) -> Steps[types.Refreshed]:
        """Fills the policy's fields from their sources, which are all asked at once."""
        return self._link.call("refresh", {"context": context, **options})

    @operation
    def rollout(
        self, /, context: str, **options: Unpack[types.RolloutArguments]
    ) -> Steps[types.Rollout]:
        """Compares the two arms of a rollout that `inherit` began, and may end it."""
        return self._link.call("rollout", {"context": context, **options})

    @operation
    def feedback(
        self,
        /,
        context: str,
        kind: Literal["success", "failure", "wrong_fact", "missed_step", "wrong_tone"],
        **options: Unpack[types.FeedbackArguments],
    ) -> Steps[types.Notes]:
        """Reports how a reply turned out, as a note on its commit."""
        return self._link.call("feedback", {"context": context, "kind": kind, **options})

    @operation
    def digest(self, /, **options: Unpack[types.DigestArguments]) -> Steps[types.Digest]:
        """Groups the reported failures by the facts and sources that were in their prompts."""
        return self._link.call("digest", {**options})

    @operation
    def health(self, /, **options: Unpack[types.HealthArguments]) -> Steps[types.Health]:
        return self._link.call("health", {**options})

    @operation
    def ui(self, /, **options: Unpack[types.UiArguments]) -> Steps[types.Inspector]:
        """Serves the web page on a loopback port, unless HTTP is served already, and makes a
        token for it."""
        return self._link.call("ui", {**options})

    @operation
    def attach(
        self, /, context: str, data: str, **options: Unpack[types.AttachArguments]
    ) -> Steps[types.Attached]:
        """Stores a file, in one part or several. Base64 in a message needs no such call."""
        return self._link.call("attach", {"context": context, "data": data, **options})

    @operation
    def attachments(
        self, /, context: str, **options: Unpack[types.AttachmentsArguments]
    ) -> Steps[types.Attachments]:
        return self._link.call("attachments", {"context": context, **options})

    @operation
    def attachment(
        self, /, context: str, id: str, **options: Unpack[types.AttachmentArguments]
    ) -> Steps[types.AttachmentPart]:
        """An attachment's bytes, a page at a time."""
        return self._link.call("attachment", {"context": context, "id": id, **options})

    @operation
    def recall(
        self, /, text: str, **options: Unpack[types.RecallArguments]
    ) -> Steps[types.Recalled]:
        """The passages that best answer a question. It sees the writes that `search` sees."""
        return self._link.call("recall", {"text": text, **options})

    @operation
    def find_facts(self, /, **options: Unpack[types.FindFactsArguments]) -> Steps[types.FoundFacts]:
        """The live facts under a prefix that pass a filter. Those that answer a question come
        first, and then the rest, newest first. Nothing is masked."""
        return self._link.call("find_facts", {**options})

    @operation
    def embed(
        self, /, context: str, model: str, dimensions: int, **options: Unpack[types.EmbedArguments]
    ) -> Steps[types.Unembedded]:
        """For a caller with an embedding model of its own. It takes vectors, and gives the next
        texts that lack them. The daemon's endpoint then leaves the context alone."""
        return self._link.call(
            "embed", {"context": context, "model": model, "dimensions": dimensions, **options}
        )

    @operation
    def label(
        self, /, context: str = "", **options: Unpack[types.LabelArguments]
    ) -> Steps[types.Labelled]:
        """Says whom existing contexts are about. It makes no commit."""
        return self._link.call("label", {"context": context, **options})

    @operation
    def list_certificates(
        self, /, **options: Unpack[types.ListCertificatesArguments]
    ) -> Steps[types.Certificates]:
        return self._link.call("certificate/list", {**options})

    @operation
    def verify_certificate(
        self, /, certificate: Any, **options: Unpack[types.VerifyCertificateArguments]
    ) -> Steps[types.CertificateResult]:
        """`invalid` unless this store signed it, and it is unchanged."""
        return self._link.call("certificate/verify", {"certificate": certificate, **options})

    @operation
    def certificate_key(
        self, /, **options: Unpack[types.CertificateKeyArguments]
    ) -> Steps[types.PublicKey]:
        return self._link.call("certificate/key", {**options})

    @operation
    def get_checkpoint(
        self, /, context: str, **options: Unpack[types.GetCheckpointArguments]
    ) -> Steps[types.FoundCheckpoint]:
        return self._link.call("checkpoint/get", {"context": context, **options})

    @operation
    def list_checkpoints(
        self, /, context: str, **options: Unpack[types.ListCheckpointsArguments]
    ) -> Steps[types.Checkpoints]:
        return self._link.call("checkpoint/list", {"context": context, **options})

    @operation
    def put_checkpoint(
        self, /, context: str, **options: Unpack[types.PutCheckpointArguments]
    ) -> Steps[types.SavedCheckpoint]:
        """Conflicts if the cursors are invalid, or, naming the key, if it changes a user's fact."""
        return self._link.call("checkpoint/put", {"context": context, **options})

    @operation
    def put_writes(
        self, /, context: str, **options: Unpack[types.PutWritesArguments]
    ) -> Steps[types.SavedCheckpoint]:
        """Adds only `writes`, to a checkpoint that is stored already."""
        return self._link.call("checkpoint/write", {"context": context, **options})

    @operation
    def copy_thread(
        self, /, context: str, **options: Unpack[types.CopyThreadArguments]
    ) -> Steps[types.CheckpointCount]:
        return self._link.call("checkpoint/copy", {"context": context, **options})

    @operation
    def remove_checkpoints(
        self, /, context: str, **options: Unpack[types.RemoveCheckpointsArguments]
    ) -> Steps[types.CheckpointCount]:
        return self._link.call("checkpoint/remove", {"context": context, **options})

    @operation
    def begin_call(
        self, /, context: str, **options: Unpack[types.BeginCallArguments]
    ) -> Steps[types.BegunCall]:
        """Makes the branch's messages, tools and settings those of a request, and stores only
        what is new. Unless the call is managed, that may not be on disk until `end_call` has
        been answered."""
        return self._link.call("call/begin", {"context": context, **options})

    @operation
    def end_call(
        self, /, context: str, **options: Unpack[types.EndCallArguments]
    ) -> Steps[types.Committed]:
        """Commits the reply, or the failure, with the record of the call."""
        return self._link.call("call/end", {"context": context, **options})

    @operation
    def open_proxy(
        self, /, **options: Unpack[types.OpenProxyArguments]
    ) -> Steps[types.ProxyAccess]:
        """Serves the proxy on a loopback port, unless HTTP is served already, and makes a token
        for it."""
        return self._link.call("proxy", {**options})

    @operation
    def affected(
        self, /, context: str, key: str, **options: Unpack[types.AffectedArguments]
    ) -> Steps[types.Affected]:
        """The replies, in any context, whose prompts held one version of a fact."""
        return self._link.call("affected", {"context": context, "key": key, **options})

    @operation
    def replay(
        self, /, context: str, **options: Unpack[types.ReplayArguments]
    ) -> Steps[types.Replayed]:
        """Asks a provider for a reply again, with what is known now. It stores nothing."""
        return self._link.call("replay", {"context": context, **options})
