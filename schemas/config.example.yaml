# Configuration of ctxvcd. Every setting is optional, and a flag wins over this file.
# The daemon reads the file given with --config, or else $XDG_CONFIG_HOME/ctxvc/config.yaml
# (~/.config/ctxvc/config.yaml) if there is one. Relative paths count from the file's folder.
# Only a file given with --config may set `data` and `socket`.

# The data folder. By default $XDG_DATA_HOME/ctxvc (~/.local/share/ctxvc).
data: /var/lib/ctxvc

# A PostgreSQL database for the store, in place of the data folder. Any number of daemons may
# share one. To keep a password out of this file, give {url_env: NAME} or {url_file: PATH}.
# postgres: postgresql://ctxvc@db.example.com/ctxvc?sslmode=verify-full

# The socket, for Cap'n Proto and HTTP. By default ctxvc.sock in the data folder.
socket: /run/ctxvc/ctxvc.sock

# The o200k_base token vocabulary, read when tokens are first counted. By default
# ../share/ctxvc/o200k_base.tiktoken from the folder that holds ctxvcd.
vocabulary: /usr/local/share/ctxvc/o200k_base.tiktoken

# HTTP on TCP, which always needs a token. Beyond loopback it needs `tls` too.
# http: 127.0.0.1:7450

# How long an HTTP peer may take over a request's headers or a mebibyte of a body, and any peer
# over a mebibyte of an answer.
http_timeout: 30s

# Further names that a request's Host may give, such as that of a proxy in front.
# hosts: [ctxvc.example.com]

# Cap'n Proto on TCP, for clients with a certificate from `client_ca`. They may do everything.
# rpc: 127.0.0.1:7451

# PEM files.
# tls:
#   certificate: server.pem
#   key: server.key
#   client_ca: clients.pem

# Memory for recently used contexts and for RocksDB's blocks.
cache: 256MiB

# Memory for large requests, answers and uploads, and for what calls read outside the cache.
memory_budget: 256MiB

# For each listener. Further connections are turned away.
max_connections: 4096

# Drops idle contexts and trims old history. The longest prefix that covers a context decides.
# retention:
#   - {prefix: support, drop_idle: 90d, trim_after: 30d}
#   - {prefix: support/disputes}

# An endpoint that speaks OpenAI's Chat Completions, for summaries and anchors. The key, if it needs
# one, is read at the start from the variable that `key_env` names, or from `key_file`.
# model:
#   url: http://127.0.0.1:8000/v1/chat/completions
#   name: my-model
#   key_env: MODEL_API_KEY
#   timeout: 30s
#   max_calls: 4

# An endpoint that speaks OpenAI's Embeddings, with which recall also goes by meaning. It takes the
# same settings, and `dimensions`, `query_prompt` and `passage_prompt` if the model wants them.
# embeddings:
#   url: http://127.0.0.1:8000/v1/embeddings
#   name: my-embedding-model
#   query_timeout: 1s

# The services of models that the proxy and `replay` may call, by name. docs/proxy.md has the rest.
# providers:
#   main:
#     url: https://api.openai.com/v1
#     key_env: OPENAI_API_KEY

# HTTP services from which a policy may fill fields, by name. Each needs a `prefix`, and only the
# contexts under that may use it; '' allows all.
# sources:
#   orders:
#     url: https://orders.example.com/v1/orders/{order}
#     headers:
#       Authorization: {scheme: Bearer, key_env: ORDERS_KEY}
#     prefix: support
#     timeout: 500ms

# The figures of health. A figure that is past `alert`, on a count of `min_count` or more, raises an
# alert. Rates cover the last `window`. The store, each of `prefixes` and the contexts in use are
# looked at every so often.
# health:
#   prefixes: [support]
#   window: 1h
#   every: 1m
#   min_count: 20
#   thresholds:
#     required_share: {aim: 0.9995, alert: 0.9995}
#     knowledge_age_seconds: {aim: 30m, alert: never}
#     red_share: {aim: 0.001, alert: 0.001}
#     verified_share: {aim: 0.85, alert: 0.8}
#     conflict_share: {aim: 0.05, alert: 0.05}
#     settled_share: {aim: 1, alert: never}
#     entity_density: {aim: 0.15, alert: never}

# Where alerts are posted.
# webhook:
#   url: https://alerts.example.com/ctxvc
#   headers:
#     Authorization: {scheme: Bearer, key_env: WEBHOOK_KEY}
#   timeout: 10s

# debug, info, warning or error. `debug` logs each call's operation and outcome.
# No level logs a name, a key or a value.
log_level: info

# text, or json for one object on each line.
log_format: text
