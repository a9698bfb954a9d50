#!/usr/bin/env bash
# Checks the product's includes against the layers in docs/architecture.md.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# A folder may include only itself and those before it.
layers=(base messages storage engine/text engine/repository engine/context engine/prompt
  engine/modules engine/database rpc cli)
command_may_include='^(base|messages|rpc/wire|rpc/client|cli)/'
# Keys, headers, batches and the store itself. Beyond the repository, only the daemon's start-up,
# which opens the store, may see them, even by way of another header.
private='^(storage/(store|[a-z]+/)|engine/repository/format/)'
may_see_private='^(storage|engine/repository|rpc/daemon)/'

includes() {
  grep -rHo --include='*.h' --include='*.cc' '^#include "[^"]*\.h"' "${layers[@]}" |
    sed -E 's/:#include "(.*)"/ \1/' | grep -v ' schemas/'
}

wrong_includes() {
  includes | awk -v layers="${layers[*]}" -v for_command="$command_may_include" \
    -v private="$private" -v may_see="$may_see_private" '
    function layer(path,  i) { for (i = 1; i <= count; i++) if (index(path, names[i] "/") == 1) return i }
    function module(path,  parts) {
      if (path ~ /^(engine|rpc\/service)\/modules\/[a-z]+\//) return parts[split(path, parts, "/") - 1]
    }
    BEGIN { count = split(layers, names, " ") }
    { from[NR] = $1; to[NR] = $2; if ($2 ~ private) reaches[$2] = $2 }
    layer($2) > layer($1) { print $1 ": " $2 " is in a later layer" }
    $1 ~ /^cli\// && $2 !~ for_command { print $1 ": the command may not include " $2 }
    module($2) != "" && module($2) != module($1) { print $1 ": " $2 " belongs to a module" }
    END {
      do {
        grew = 0
        for (i = 1; i <= NR; i++) {
          if (!(to[i] in reaches) || from[i] in reaches) continue
          if (from[i] !~ may_see) print from[i] ": " to[i] " leads to " reaches[to[i]] ", which is private"
          else { reaches[from[i]] = reaches[to[i]]; grew = 1 }
        }
      } while (grew)
    }' | sort -u
}

# An include joins the two files' own folders, and also the two that hold them side by side.
edges_between_folders() {
  includes | awk '{
    sub(/\/[^\/]*$/, "", $1); sub(/\/[^\/]*$/, "", $2)
    print $1, $2
    a = split($1, x, "/"); b = split($2, y, "/"); common = ""
    for (i = 1; i <= a && i <= b && x[i] == y[i]; i++) common = common x[i] "/"
    if (i <= a && i <= b) print common x[i] "/**", common y[i] "/**"
  }' | sort -u
}

status=0
wrong_includes | grep . && status=1
edges_between_folders | tsort >/dev/null || status=1
exit "$status"
