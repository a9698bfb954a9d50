"""The JSON forms of options and answers. Written by generate.py."""

from __future__ import annotations

from typing import Any, Literal, TypedDict


class About(TypedDict, total=False):
    version: str
    format: int
    pid: int


class CommitRequestReplacement(TypedDict, total=False):
    id: str
    message: Any


class FactInput(TypedDict, total=False):
    value: Any
    layer: Literal["session", "task", "knowledge"]
    kind: str
    source: str
    trust: Literal["verified", "inferred", "unverified"]
    confidence: float
    span: Any
    observed_at: str
    ttl: str
    valid_until: str
    priority: int
    pii: bool
    derived_from: list[str]
    when: Any


class RenderOptions(TypedDict, total=False):
    budget: int
    format: Literal["xml", "openai", "anthropic", "responses", "gemini", "ai-sdk"]
    recall_from: str
    no_recall: bool


class CommitArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    append: list[Any]
    replace: list[CommitRequestReplacement]
    remove_messages: list[str]
    set: dict[str, FactInput]
    remove: list[str]
    strict: bool
    next_turn: bool
    read: bool
    since: str
    epoch: int
    source: str
    render: RenderOptions
    receipt: Any
    trace_id: str
    relied_on: list[str]
    tools: Any
    settings: Any
    within: str


class Fact(TypedDict, total=False):
    key: str
    value: Any
    weight: float
    trust: Literal["verified", "inferred", "unverified"]
    source: str
    layer: Literal["session", "task", "knowledge"]
    kind: str
    turn: int
    decay: float
    confidence: float
    span: Any
    observed_at: str
    valid_until: str
    priority: int
    pii: bool
    derived_from: list[str]
    inherited_from: str
    when: Any


class Deprecated(TypedDict, total=False):
    reason: str


class Link(TypedDict, total=False):
    context: str
    rev: str
    canary: str
    percent: float
    shadow: bool


class MessagePartsFile(TypedDict, total=False):
    id: str
    type: str
    name: str


class MessagePartsPart(TypedDict, total=False):
    kind: Literal["text", "reasoning", "call", "result", "opaque", "unknown"]
    text: str
    name: str
    id: str
    is_error: bool
    attachments: list[MessagePartsFile]


class MessageParts(TypedDict, total=False):
    speaker: str
    name: str
    parts: list[MessagePartsPart]


class Snapshot(TypedDict, total=False):
    commit: str
    parents: list[str]
    turn: int
    facts: dict[str, Fact]
    deprecated: dict[str, Deprecated]
    messages: list[Any]
    message_ids: list[str]
    incarnation: str
    epoch: int
    since: str
    reset: bool
    removed: list[str]
    removed_messages: list[str]
    next: str
    inherits: list[Link]
    earlier_messages: int
    parts: list[MessageParts]
    tools: Any
    settings: Any


class DecisionSide(TypedDict, total=False):
    value: Any
    source: str


class Decision(TypedDict, total=False):
    key: str
    verdict: str
    rule: str
    standing: DecisionSide
    offered: DecisionSide
    message: str
    time: str
    branch: str
    author: str
    commit: str
    context: str


class PromptOmitted(TypedDict, total=False):
    messages: int
    facts: int
    shortened: int


class Finding(TypedDict, total=False):
    key: str
    rule: str
    value: Any
    message: str


class PromptSpent(TypedDict, total=False):
    budget: int
    system: int
    summaries: int
    facts: int
    history: int
    tools: int
    recalled: int


class Prompt(TypedDict, total=False):
    text: str
    system: Any
    messages: list[Any]
    tokens: int
    omitted: PromptOmitted
    warnings: list[Finding]
    receipt: Any
    spent: PromptSpent
    parts: list[MessageParts]
    instructions: Any
    input: list[Any]
    systemInstruction: Any
    contents: list[Any]
    tools: Any
    settings: Any


class Validation(TypedDict, total=False):
    status: Literal["green", "yellow", "red"]
    errors: list[Finding]
    warnings: list[Finding]
    commit: str


class Failure(TypedDict, total=False):
    code: Literal[
        "failed", "invalid", "not_found", "unavailable", "outcome_unknown", "damaged", "denied"
    ]
    message: str
    report: Validation


class Committed(TypedDict, total=False):
    commit: str
    turn: int
    message_ids: list[str]
    replayed: bool
    unchanged: bool
    state: Snapshot
    lost: list[Decision]
    prompt: Prompt
    prompt_failure: Failure


class ShowArguments(TypedDict, total=False):
    rev: str
    since: str
    epoch: int
    page: str
    only: Literal["facts", "messages"]
    last: int
    parts: bool


class GetArguments(TypedDict, total=False):
    rev: str


class LogArguments(TypedDict, total=False):
    rev: str
    limit: int
    all: bool
    page: str
    key: str
    author: str
    since: str
    until: str


class CommitInfo(TypedDict, total=False):
    commit: str
    parents: list[str]
    turn: int
    time: str
    author: str
    message: str
    summary: str
    metadata: Any
    branches: list[str]
    tags: list[str]
    housekeeping: bool
    depth: int
    sealed: bool
    scheduled: bool
    arrived_at: str


class Log(TypedDict, total=False):
    commits: list[CommitInfo]
    next: str


class DiffArguments(TypedDict, total=False):
    to: str
    page: str
    parts: bool


class DiffChanged(TypedDict, total=False):
    before: Fact
    after: Fact


class DiffMessages(TypedDict, total=False):
    added: list[Any]
    removed: list[Any]
    added_ids: list[str]
    removed_ids: list[str]
    added_parts: list[MessageParts]
    removed_parts: list[MessageParts]


class DiffSides(TypedDict, total=False):
    before: Any
    after: Any


class Attachment(TypedDict, total=False):
    id: str
    type: str
    size: int
    name: str
    width: int
    height: int
    pages: int
    sha256: str


Diff = TypedDict(
    "Diff",
    {
        "from": str,
        "to": str,
        "added": dict[str, Fact],
        "removed": dict[str, Fact],
        "changed": dict[str, DiffChanged],
        "messages": DiffMessages,
        "next": str,
        "policy_changed": bool,
        "inherits_changed": bool,
        "tools": DiffSides,
        "settings": DiffSides,
        "added_attachments": list[Attachment],
        "removed_attachments": list[Attachment],
    },
    total=False,
)


class BranchArguments(TypedDict, total=False):
    name: str
    rev: str
    ttl: str
    delete: bool
    page: str
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str


class RefsRef(TypedDict, total=False):
    name: str
    commit: str
    turn: int
    expires_at: str


class Refs(TypedDict, total=False):
    branches: list[RefsRef]
    tags: list[RefsRef]
    next: str


class TagArguments(TypedDict, total=False):
    name: str
    rev: str
    ttl: str
    delete: bool
    page: str
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str


class MergeArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    strategy: Literal["ours", "theirs", "rules"]


class RevertArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    strategy: Literal["ours", "theirs", "rules"]


class RollbackArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    strategy: Literal["ours", "theirs", "rules"]


class NoteArguments(TypedDict, total=False):
    rev: str
    note: Any
    author: str
    request_id: str
    page: str
    subject: str
    subjects: list[str]
    tenant: str


class NotesNote(TypedDict, total=False):
    note: Any
    author: str
    time: str


class Notes(TypedDict, total=False):
    commit: str
    notes: list[NotesNote]
    next: str


class ImportRequestEvent(TypedDict, total=False):
    position: int
    number: int
    time: str
    message: Any
    rewind_to: int
    tools: Any
    settings: Any


class ImportMessagesArguments(TypedDict, total=False):
    position: int
    author: str
    times: list[str]
    events: list[ImportRequestEvent]
    subject: str
    subjects: list[str]
    tenant: str


class Imported(TypedDict, total=False):
    added: int
    replaced: int
    present: int
    branches: list[str]


class ExportMessagesArguments(TypedDict, total=False):
    rev: str
    page: str
    prefix: str
    subject: str
    tenant: str


class TranscriptSource(TypedDict, total=False):
    name: str
    withheld: int


class TranscriptRecord(TypedDict, total=False):
    context: str
    kind: str
    time: str
    key: str
    value: Any
    source: str
    author: str
    current: bool


class TranscriptFilePart(TypedDict, total=False):
    context: str
    id: str
    name: str
    type: str
    offset: int
    data: str


class Transcript(TypedDict, total=False):
    id: str
    messages: list[Any]
    next: str
    tools: Any
    settings: Any
    contexts: list[TranscriptSource]
    records: list[TranscriptRecord]
    attachments: list[TranscriptFilePart]


class LsArguments(TypedDict, total=False):
    prefix: str
    page: str
    containing: str
    subject: str
    tenant: str


class ContextInfo(TypedDict, total=False):
    name: str
    updated_at: str
    expires_at: str


class Contexts(TypedDict, total=False):
    contexts: list[ContextInfo]
    next: str


class DropArguments(TypedDict, total=False):
    prefix: str
    dry_run: bool


class Dropped(TypedDict, total=False):
    dropped: str
    backups_behind: int
    contexts: int
    names: list[str]


class WatchArguments(TypedDict, total=False):
    branch: str
    since: str
    cursor: str
    wait: str


class Notice(TypedDict, total=False):
    kind: str
    time: str
    receipt: int
    key: str
    detector: str
    message: str
    raised_in: str


class EventsEvent(TypedDict, total=False):
    event: Literal["commit", "dropped", "epoch", "alert"]
    commit: str
    parents: list[str]
    turn: int
    time: str
    author: str
    message: str
    summary: str
    metadata: Any
    branches: list[str]
    tags: list[str]
    housekeeping: bool
    depth: int
    sealed: bool
    scheduled: bool
    arrived_at: str
    notice: Notice


class Events(TypedDict, total=False):
    events: list[EventsEvent]
    cursor: str


class VerifyArguments(TypedDict, total=False):
    context: str


class VerifiedDamage(TypedDict, total=False):
    context: str
    problem: str


class Verified(TypedDict, total=False):
    ok: bool
    contexts: int
    commits: int
    values: int
    damage: list[VerifiedDamage]


class Collected(TypedDict, total=False):
    commits_removed: int
    bytes_before: int
    bytes_after: int


class SetPolicyArguments(TypedDict, total=False):
    name: str
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    within: str


class ShowPolicyArguments(TypedDict, total=False):
    rev: str
    page: str


class Policy(TypedDict, total=False):
    commit: str
    policy: str
    schema: Any


class ValidateArguments(TypedDict, total=False):
    rev: str
    page: str


class ReviewArguments(TypedDict, total=False):
    rev: str
    page: str


class ReviewClaim(TypedDict, total=False):
    key: str
    standing: Fact
    offered: Fact
    offered_by: str


class ReviewInterrupt(TypedDict, total=False):
    id: str
    node: str
    value: Any


class Review(TypedDict, total=False):
    commit: str
    conflicts: list[ReviewClaim]
    doubtful: list[Fact]
    unverified: list[Fact]
    holds: list[Finding]
    next: str
    interrupts: list[ReviewInterrupt]


class ResolveArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    source: str
    choice: Literal["accept", "reject"]
    value: Any


class AuditArguments(TypedDict, total=False):
    key: str
    page: str
    prefix: str


class Receipt(TypedDict, total=False):
    receipt: int
    context: str
    scope: Literal["key", "text", "context", "attachment"]
    key: str
    status: Literal["planned", "hidden", "erasing", "erased", "restored"]
    reason: str
    author: str
    requested_at: str
    erase_at: str
    settled_at: str
    values_removed: int
    values_redacted: int
    may_remain_in: str
    prefix: str
    backups_behind: int
    branches_renamed: int
    removes_context: bool
    certificate: str


class Audit(TypedDict, total=False):
    decisions: list[Decision]
    erasures: list[Receipt]
    alerts: list[Notice]
    next: str


class DeprecateArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    source: str


class RestoreArguments(TypedDict, total=False):
    key: str
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    source: str
    receipt: int
    prefix: str
    certificate: str


class Restored(TypedDict, total=False):
    commit: str
    turn: int
    message_ids: list[str]
    replayed: bool
    unchanged: bool
    state: Snapshot
    lost: list[Decision]
    prompt: Prompt
    prompt_failure: Failure
    receipts: list[Receipt]
    certificate: Any


class ForgetArguments(TypedDict, total=False):
    prefix: str
    key: str
    text: str
    all: bool
    reason: str
    author: str
    after: str
    now: bool
    dry_run: bool
    inside_words: bool
    attachment: str
    subject: str
    everywhere: bool
    texts: list[str]
    tenant: str
    case: str
    no_wait: bool


class ForgottenEntry(TypedDict, total=False):
    receipt: int
    context: str
    scope: Literal["key", "text", "context", "attachment"]
    key: str
    status: Literal["planned", "hidden", "erasing", "erased", "restored"]
    reason: str
    author: str
    requested_at: str
    erase_at: str
    settled_at: str
    values_removed: int
    values_redacted: int
    may_remain_in: str
    prefix: str
    backups_behind: int
    branches_renamed: int
    removes_context: bool
    certificate: str
    facts: list[str]
    messages: int
    copies_left: int
    names_left: list[str]
    attachments: int
    passages: list[str]
    written_for_person: int


class ForgottenLeft(TypedDict, total=False):
    key: str
    text: str
    why: Literal["short", "common", "untrusted", "shared_context", "held_by_others"]


class Forgotten(TypedDict, total=False):
    contexts: int
    receipts: list[ForgottenEntry]
    short_values: int
    trimmed: int
    backups_behind: int
    attachments_unsearched: int
    certificate: Any
    left: list[ForgottenLeft]


class RenderArguments(TypedDict, total=False):
    rev: str
    budget: int
    format: Literal["xml", "openai", "anthropic", "responses", "gemini", "ai-sdk"]
    recall_from: str
    no_recall: bool
    parts: bool
    within: str


class WhyArguments(TypedDict, total=False):
    rev: str
    parts: bool
    within: str


class WhySource(TypedDict, total=False):
    context: str
    key: str
    index: int


class Why(TypedDict, total=False):
    commit: str
    trace_id: str
    relied_on: list[str]
    exact: bool
    note: str
    receipt: Any
    prompt: Prompt
    recalled: list[WhySource]
    request: Any
    call: Any


class InheritArguments(TypedDict, total=False):
    rev: str
    remove: bool
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    canary: str
    percent: float
    shadow: bool


class BlameArguments(TypedDict, total=False):
    key: str
    rev: str
    page: str
    seen: bool


class BlameEntry(TypedDict, total=False):
    value: Any
    commit: str
    turn: int
    time: str
    source: str
    trust: Literal["verified", "inferred", "unverified"]
    author: str
    message: str
    inherited_from: str
    offered_in: str
    derived_from: list[str]
    span: Any


class Blame(TypedDict, total=False):
    facts: dict[str, BlameEntry]
    next: str


class SearchArguments(TypedDict, total=False):
    context: str
    prefix: str
    history: bool
    limit: int
    role: str
    since: str
    until: str


class HitsHit(TypedDict, total=False):
    context: str
    commit: str
    snippet: str
    score: float
    turn: int
    key: str
    message_id: str
    inherited_from: str


class Hits(TypedDict, total=False):
    hits: list[HitsHit]
    total: int
    estimated: bool


class SetArguments(TypedDict, total=False):
    layer: Literal["session", "task", "knowledge"]
    kind: str
    source: str
    trust: Literal["verified", "inferred", "unverified"]
    confidence: float
    span: Any
    observed_at: str
    ttl: str
    valid_until: str
    priority: int
    pii: bool
    derived_from: list[str]
    when: Any
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    next_turn: bool


class UnsetArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    source: str


class AppendArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    next_turn: bool


class CreateTokenArguments(TypedDict, total=False):
    id: str
    name: str
    prefix: str
    read_only: bool
    authority: Literal["user", "api", "model", "web"]
    no_main: bool
    expires_at: str
    no_proxy: bool
    ttl: str


class NewToken(TypedDict, total=False):
    token: str
    id: str
    name: str
    prefix: str
    read_only: bool
    authority: Literal["user", "api", "model", "web"]
    no_main: bool
    expires_at: str
    no_proxy: bool


class Grant(TypedDict, total=False):
    id: str
    name: str
    prefix: str
    read_only: bool
    authority: Literal["user", "api", "model", "web"]
    no_main: bool
    expires_at: str
    no_proxy: bool


class Grants(TypedDict, total=False):
    tokens: list[Grant]


class BackupArguments(TypedDict, total=False):
    ledger_only: bool
    keep: int
    release: bool


class BackupFolder(TypedDict, total=False):
    path: str
    problem: str


class Backup(TypedDict, total=False):
    backup: int
    time: str
    contexts: int
    bytes: int
    bytes_added: int
    erasures: int
    removed: int
    folders: list[BackupFolder]


class Inventory(TypedDict, total=False):
    inventory: str


class BundleArguments(TypedDict, total=False):
    inventory: str
    page: str
    erasures_only: bool


class BundlePart(TypedDict, total=False):
    data: str
    next: str


class UnbundleArguments(TypedDict, total=False):
    context: str
    upload: str
    more: bool
    force: bool
    within: str
    with_doubtful: bool


class UnbundledMoved(TypedDict, total=False):
    name: str
    commit: str
    outcome: str
    kept_as: str


class Unbundled(TypedDict, total=False):
    upload: str
    context: str
    commits: int
    notes: int
    erasures: int
    refs: list[UnbundledMoved]
    inherits: list[str]
    unmatched: list[int]


class RetainArguments(TypedDict, total=False):
    prefix: str
    drop_idle: str
    trim_after: str
    dry_run: bool


class RetainedEntry(TypedDict, total=False):
    name: str
    action: Literal["dropped", "trimmed", "spared"]
    commits_removed: int
    reason: str


class Retained(TypedDict, total=False):
    dry_run: bool
    contexts_dropped: int
    contexts_trimmed: int
    commits_removed: int
    contexts: list[RetainedEntry]


class Status(TypedDict, total=False):
    version: str
    format: int
    pid: int
    ready: bool
    problems: list[str]
    started_at: str
    contexts: int
    disk_bytes: int
    memory_bytes: int
    cache_bytes: int
    cache_bytes_max: int
    connections: int
    calls: int
    failures: int
    scheduler_lag: str
    erasures_overdue: int
    contexts_to_embed: int


class DuArguments(TypedDict, total=False):
    prefix: str
    page: str
    containing: str
    subject: str
    tenant: str


class DiskUseEntry(TypedDict, total=False):
    name: str
    bytes: int


class DiskUse(TypedDict, total=False):
    contexts: list[DiskUseEntry]
    next: str


class RefreshArguments(TypedDict, total=False):
    sources: list[str]
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str


class RefreshedField(TypedDict, total=False):
    source: str
    status: Literal["fresh", "fallback", "unavailable"]
    problem: str


class Refreshed(TypedDict, total=False):
    commit: str
    turn: int
    message_ids: list[str]
    replayed: bool
    unchanged: bool
    state: Snapshot
    lost: list[Decision]
    prompt: Prompt
    prompt_failure: Failure
    fields: dict[str, RefreshedField]


RolloutArguments = TypedDict(
    "RolloutArguments",
    {
        "from": str,
        "action": Literal["promote", "withdraw"],
        "branch": str,
        "message": str,
        "author": str,
        "metadata": Any,
        "expect": str,
        "request_id": str,
        "force": bool,
        "sandboxed": bool,
        "subject": str,
        "subjects": list[str],
        "tenant": str,
    },
    total=False,
)


class RolloutArm(TypedDict, total=False):
    commits_accepted: int
    commits_refused: int
    validations: int
    red: int
    successes: int
    failures: int


class Rollout(TypedDict, total=False):
    link: Link
    since: str
    stable: RolloutArm
    canary: RolloutArm
    shadowed: int
    differences: int
    committed: Committed


class FeedbackArguments(TypedDict, total=False):
    rev: str
    text: str
    key: str
    author: str
    request_id: str
    subject: str
    subjects: list[str]
    tenant: str


class DigestArguments(TypedDict, total=False):
    context: str
    prefix: str
    since: str


class DigestExample(TypedDict, total=False):
    context: str
    commit: str
    kind: Literal["success", "failure", "wrong_fact", "missed_step", "wrong_tone"]
    text: str


class DigestGroup(TypedDict, total=False):
    name: str
    held_by: str
    reports: int
    named: int
    wrong_fact: int
    missed_step: int
    wrong_tone: int
    successes: int
    examples: list[DigestExample]


class Digest(TypedDict, total=False):
    reports: int
    replies: int
    without_receipt: int
    facts: list[DigestGroup]
    sources: list[DigestGroup]
    partial: bool


class HealthArguments(TypedDict, total=False):
    context: str
    prefix: str
    since: str


class HealthCheck(TypedDict, total=False):
    status: Literal["unknown", "good", "off_aim", "alert"]
    count: int
    higher_is_better: bool
    aim: float
    alert_at: Any


class HealthPoint(TypedDict, total=False):
    time: str
    required_share: Any
    knowledge_age_seconds: Any
    red_share: Any
    verified_share: Any
    conflict_share: Any
    settled_share: Any
    entity_density: Any


class HealthAlert(TypedDict, total=False):
    context: str
    kind: str
    time: str
    receipt: int
    key: str
    detector: str
    message: str
    raised_in: str


class Health(TypedDict, total=False):
    status: Literal["unknown", "good", "off_aim", "alert"]
    contexts: int
    sampled: bool
    required_share: Any
    knowledge_age_seconds: Any
    red_share: Any
    verified_share: Any
    conflict_share: Any
    settled_share: Any
    entity_density: Any
    checks: dict[str, HealthCheck]
    trend: list[HealthPoint]
    alerts: list[HealthAlert]


class UiArguments(TypedDict, total=False):
    id: str
    name: str
    prefix: str
    read_only: bool
    authority: Literal["user", "api", "model", "web"]
    no_main: bool
    expires_at: str
    no_proxy: bool
    ttl: str


class Inspector(TypedDict, total=False):
    url: str
    token: str
    expires_at: str


class AttachArguments(TypedDict, total=False):
    more: bool
    upload: str
    name: str
    type: str
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str


class Attached(TypedDict, total=False):
    upload: str
    id: str
    type: str
    size: int
    name: str
    width: int
    height: int
    pages: int
    sha256: str
    commit: str
    unchanged: bool


class AttachmentsArguments(TypedDict, total=False):
    rev: str
    page: str


class Attachments(TypedDict, total=False):
    attachments: list[Attachment]
    next: str


class AttachmentArguments(TypedDict, total=False):
    page: str


class AttachmentPart(TypedDict, total=False):
    id: str
    type: str
    size: int
    name: str
    width: int
    height: int
    pages: int
    sha256: str
    data: str
    next: str


class RecallArguments(TypedDict, total=False):
    context: str
    prefix: str
    limit: int
    at: str
    role: str
    since: str
    until: str


class RecalledPassage(TypedDict, total=False):
    context: str
    index: int
    key: str
    text: str
    score: float
    role: str
    name: str
    time: str
    message_id: str
    inherited_from: str


class Recalled(TypedDict, total=False):
    hits: list[RecalledPassage]
    warning: str


class FindFactsArguments(TypedDict, total=False):
    prefix: str
    text: str
    where: Any
    offset: int
    limit: int
    model: str
    vector: list[float]
    page: str


class FoundFactsEntry(TypedDict, total=False):
    context: str
    fact: Fact
    score: float


class FoundFacts(TypedDict, total=False):
    facts: list[FoundFactsEntry]
    unembedded: list[str]
    next: str


class EmbedRequestVector(TypedDict, total=False):
    text: str
    numbers: list[float]


class EmbedArguments(TypedDict, total=False):
    vectors: list[EmbedRequestVector]


class Unembedded(TypedDict, total=False):
    texts: list[str]
    done: bool


class LabelArguments(TypedDict, total=False):
    prefix: str
    subject: str
    subjects: list[str]
    tenant: str
    from_metadata: str
    remove: bool
    dry_run: bool


class Labelled(TypedDict, total=False):
    contexts: int
    skipped: int


class ListCertificatesArguments(TypedDict, total=False):
    id: str
    pending: bool
    tenant: str
    page: str


class Certificates(TypedDict, total=False):
    certificates: list[Any]
    next: str


class VerifyCertificateArguments(TypedDict, total=False):
    tenant: str


class CertificateResult(TypedDict, total=False):
    certificate: Any


class CertificateKeyArguments(TypedDict, total=False):
    tenant: str


class PublicKey(TypedDict, total=False):
    pem: str


class GetCheckpointArguments(TypedDict, total=False):
    branch: str
    ns: str
    id: str
    cursor: str
    have: list[int]
    before: str
    limit: int
    page: str


class CheckpointHeading(TypedDict, total=False):
    ns: str
    id: str
    parent: str
    fields: Any
    metadata: Any
    commit: str


class TaskWritesWrite(TypedDict, total=False):
    channel: str
    value: Any


class TaskWrites(TypedDict, total=False):
    task: str
    path: str
    writes: list[TaskWritesWrite]


class FoundCheckpoint(TypedDict, total=False):
    heading: CheckpointHeading
    values: Any
    messages: list[int]
    bodies: Any
    writes: list[TaskWrites]
    cursor: str
    keeps_held: bool
    cut: list[str]


class ListCheckpointsArguments(TypedDict, total=False):
    branch: str
    ns: str
    id: str
    cursor: str
    have: list[int]
    before: str
    limit: int
    page: str


class Checkpoints(TypedDict, total=False):
    checkpoints: list[CheckpointHeading]
    next: str


class PutCheckpointArguments(TypedDict, total=False):
    branch: str
    heading: CheckpointHeading
    values: Any
    unchanged: Any
    messages: list[Any]
    drop: list[int]
    writes: list[TaskWrites]
    cursors: list[str]
    comes_from: CheckpointHeading
    author: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    receipt: Any
    is_copy: bool


class SavedCheckpoint(TypedDict, total=False):
    commit: str
    found: bool
    messages: list[int]
    cursor: str
    lost: list[Decision]


class PutWritesArguments(TypedDict, total=False):
    branch: str
    heading: CheckpointHeading
    values: Any
    unchanged: Any
    messages: list[Any]
    drop: list[int]
    writes: list[TaskWrites]
    cursors: list[str]
    comes_from: CheckpointHeading
    author: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    receipt: Any
    is_copy: bool


class CopyThreadArguments(TypedDict, total=False):
    target: str


class CheckpointCount(TypedDict, total=False):
    count: int


class RemoveCheckpointsArguments(TypedDict, total=False):
    runs: list[str]
    keep_latest: bool


class BeginCallArguments(TypedDict, total=False):
    prefix: str
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    provider: str
    body: Any
    budget: int
    format: Literal["xml", "openai", "anthropic", "responses", "gemini", "ai-sdk"]
    recall_from: str
    no_recall: bool
    inherit: str


class BegunCall(TypedDict, total=False):
    context: str
    call: Any
    body: Any
    receipt: Any
    warnings: list[str]


class EndCallArguments(TypedDict, total=False):
    branch: str
    message: str
    author: str
    metadata: Any
    expect: str
    request_id: str
    force: bool
    sandboxed: bool
    subject: str
    subjects: list[str]
    tenant: str
    call: Any
    receipt: Any
    trace_id: str
    reply: list[Any]


class OpenProxyArguments(TypedDict, total=False):
    provider: str
    id: str
    name: str
    prefix: str
    read_only: bool
    authority: Literal["user", "api", "model", "web"]
    no_main: bool
    expires_at: str
    no_proxy: bool
    ttl: str


class ProxyAccess(TypedDict, total=False):
    base_url: str
    token: str
    provider_url: str


class AffectedArguments(TypedDict, total=False):
    rev: str
    prefix: str
    since: str
    until: str
    page: str


class AffectedReply(TypedDict, total=False):
    context: str
    commit: str
    turn: int
    time: str
    text: str


class Affected(TypedDict, total=False):
    value: Any
    replies: list[AffectedReply]
    unchecked: list[str]
    next: str


class ReplayArguments(TypedDict, total=False):
    rev: str
    at: str
    knowledge: str
    policy: str
    provider: str
    model: str
    budget: int
    format: Literal["xml", "openai", "anthropic", "responses", "gemini", "ai-sdk"]
    recall_from: str
    no_recall: bool
    dry_run: bool
    within: str


class ReplayedSide(TypedDict, total=False):
    request: Any
    reply: list[Any]
    text: str
    usage: Any
    error: Any


class Replayed(TypedDict, total=False):
    context: str
    commit: str
    then: ReplayedSide
    now: ReplayedSide
    tokens: int
    warnings: list[str]


class ConflictCollision(TypedDict, total=False):
    key: str
    base: Any
    ours: Any
    theirs: Any
    absent: list[str]


class Conflict(TypedDict, total=False):
    message: str
    head: str
    conflicts: list[ConflictCollision]
    lost: list[Decision]
