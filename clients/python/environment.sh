# shellcheck shell=bash
# Sourced by the scripts beside it, which run from this folder.

build=${CTXVC_BUILD_DIR:-build}
[[ $build == /* ]] || build=$(cd ../.. && pwd)/$build
export PATH=$build/bin:$PATH
export PYTHONPYCACHEPREFIX=$build/python/pycache RUFF_CACHE_DIR=$build/python/ruff
export PYTHONNOUSERSITE=1

# The tools and frameworks of requirements.txt, in an environment that is made on first use.
environment=${XDG_CACHE_HOME:-$HOME/.cache}/ctxvc/python-$(
  { python3 --version && cat requirements.txt; } | cksum | cut -d ' ' -f 1
)
if [[ ! -f $environment/complete ]]; then
  python3 -m venv --clear "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check --no-deps \
    --requirement requirements.txt >&2
  touch "$environment/complete"
fi
PATH=$environment/bin:$PATH
