# yaml-language-server: $schema=../schemas/policy.schema.json
#
# The policy of an agent that handles returns. docs/policy.md describes every key.
#   ctxvc policy set CONTEXT examples/returns-desk.policy.yaml

# How fast facts lose weight: base × factor ^ turns.
kinds:
  mood: {base: 0.6, factor: 0.7, retire_below: 0.05}
  preference: {factor: 0.995} # A built-in kind keeps what isn't given.

fields:
  # About this conversation.
  session:
    customer_id:
      pattern: 'C-\d{6}' # The whole string must match.
      required: true # Red until it is set.
      critical: true # Another source can't overwrite it without `resolve`.
      priority: 10
      description: The customer's account number.
    phone: {type: string, pii: true}
    mood: {values: [calm, annoyed, angry], kind: mood}
    language: {type: string, kind: preference, ttl: 30d}
    risk: {values: [low, medium, high]}
    account_status: {values: [active, deleted]}
    deletion_confirmed: {type: boolean, ttl: 10m}

  # About the return in hand.
  task:
    order_id:
      pattern: '[A-Z]{2}\d{8}'
      required:
        when: {fact: return_status, exists: true}
    order_status: {values: [paid, shipped, delivered, cancelled]}
    quantity: {type: integer, min: 1, max: 99}
    reason: {type: string, references: return_reasons} # One of that list's elements.
    photos:
      type: list
      required:
        when:
          all:
            - {fact: reason, in: [damaged, wrong_item]}
            - not: {fact: refund_amount, below: 20}
    refund_amount: {type: number, min: 0, max: 10000, critical: true}
    refund_approved: {type: boolean}
    label_sent: {type: boolean}

  # Shared by all conversations.
  knowledge:
    return_reasons: {type: list, max_age: 90d} # Yellow when older.
    return_windows:
      type: object
      max_age: 30d
      tokens: 256 # Its own cap in a prompt, instead of `field_tokens`.
      description: Days allowed for each category.

# The fact `return_status` holds one of these states.
tasks:
  return_status:
    initial: requested
    states:
      requested:
        to: [awaiting_parcel, rejected]
      awaiting_parcel:
        description: The customer has a label and two weeks to use it.
        to: [processing, lapsed]
        set: {label_sent: true}
        deadline: {after: 14d, to: lapsed}
      processing:
        to: [refunded, rejected]
      lapsed:
        to: requested
        drop: [label_sent, refund_approved]
      refunded:
        drop: photos
      rejected:

rules:
  - name: no-return-of-cancelled-order
    when: {fact: order_status, is: cancelled}
    forbid: {fact: return_status, is: processing}
    message: A cancelled order is refunded by billing; reject the return.
  - name: refund-has-checked-amount
    when: {fact: return_status, is: refunded}
    require: {fact: refund_amount, above: 0, trust: verified}
  - name: export-orders-go-singly
    when: {fact: order_id, matches: 'EX.*'}
    require:
      any:
        - {fact: quantity, exists: false}
        - {fact: quantity, at_most: 1}

# `until` counts only verified facts from a user or an API, so the model can't confirm for itself.
holds:
  - name: large-refund
    when: {fact: refund_amount, at_least: 500}
    until: {fact: refund_approved, is: true}
    blocks: {fact: return_status, is: refunded}
    message: Ask a supervisor to approve the refund.
  - name: risky-deletion
    when: {fact: risk, is_not: low}
    until: {fact: deletion_confirmed, is: true, source: user}
    blocks: {fact: account_status, is: deleted}
    message: Ask the customer to confirm that the account should be deleted.

# What to do with personal data that arrives outside a `pii` field.
detect:
  phone: flag
  email: allow
  card: forget
  national_id: refuse

# How prompts are made. docs/prompts.md describes them. Sizes are in tokens.
render:
  budget: 8000 # Unless the call gives one.
  layer_tokens: {session: 384}
  field_tokens: 64 # A longer value is cut.
  result_tokens: 600 # For each old tool result, once the history no longer fits.
  tool_fields:
    find_orders: [order_id, status, total] # All that stays of a long result.
  mask: [phone]
  window: {whole: 2, shortened: 2} # Turns; older ones leave only their anchors.

# What must survive exactly, besides amounts, dates and aliases. See docs/anchors.md.
anchors:
  patterns:
    order: '[A-Z]{2}\d{8}'
  aliases: colours # The key of the alias table.
  time_zone: Europe/London

# docs/upkeep.md describes these two.
compaction: {after: 20, keep: 6}
learn:
  - {set: sms_opt_out, to: true, times: 3, said: 'no (sms|texts)'}

# The daemon's configuration has the address of `orders`. See docs/sources.md.
sources:
  orders:
    with: {order: order_id}
    fill: {order_status: /status}
    ttl: 30m
    every: 5m

# When too many validations are red. See docs/rollouts.md.
breaker:
  red_percent: 5
  for: 5m
  minimal: The details of this return are unavailable. Offer to hand over to a person.
