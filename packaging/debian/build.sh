#!/usr/bin/env bash
# Usage: build.sh BUILD_FOLDER OUTDIR. Makes the .deb from a finished build, and prints its path.
set -euo pipefail
umask 022

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$1 out=$2
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
tree=$stage/debian/ctxvc

DESTDIR=$tree cmake --install "$build" --prefix /usr --strip >/dev/null
install -D -m 644 "$here/ctxvcd.service" "$tree/lib/systemd/system/ctxvcd.service"
install -D -m 644 "$here/config.yaml" "$tree/etc/ctxvc/config.yaml"
gzip -9n "$tree"/usr/share/man/man1/*
mv "$tree/usr/share/zsh/site-functions" "$tree/usr/share/zsh/vendor-completions"
linked_in=(libabsl-dev libcapnp-dev libfmt-dev librocksdb-dev libstb-dev libvalijson-dev
  libzstd-dev nlohmann-json3-dev zlib1g-dev)
{
  cat "$tree"/usr/share/doc/ctxvc/{NOTICE,LICENSE}
  for library in "${linked_in[@]}"; do
    printf '\n\n==== %s ====\n\n' "$library"
    cat "/usr/share/doc/$library/copyright"
  done
} >"$tree/usr/share/doc/ctxvc/copyright"
chmod -R go-w "$tree"

for script in postinst prerm postrm; do
  install -D -m 755 "$here/$script.sh" "$tree/DEBIAN/$script"
done
echo /etc/ctxvc/config.yaml >"$tree/DEBIAN/conffiles"
(cd "$tree" && find lib usr -type f -exec md5sum {} +) >"$tree/DEBIAN/md5sums"

# dpkg-shlibdeps wants to be in a source package.
touch "$stage/debian/control"
libraries=$(cd "$stage" && dpkg-shlibdeps -O "$tree"/usr/bin/*)
version=$("$build/bin/ctxvc" --version)
version=${version#* }
architecture=$(dpkg --print-architecture)
# shellcheck disable=SC2016 # For dpkg-query to expand.
sources=$(dpkg-query -W -f '${source:Package} (= ${source:Version}), ' "${linked_in[@]}")
cat >"$tree/DEBIAN/control" <<TEXT
Package: ctxvc
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-ctxvc maintainers} <${DEBEMAIL:-root@localhost}>
Section: database
Priority: optional
Installed-Size: $(du -sk "$tree" | cut -f1)
Depends: ${libraries#shlibs:Depends=}, init-system-helpers, tzdata
Built-Using: ${sources%, }
Recommends: curl
Suggests: libabsl-dev, libcapnp-dev, libfmt-dev
Description: version control for the context of AI agents
 A daemon that keeps agents' messages and facts as commits, with diffs,
 branches, merging and erasure; its command; and the C++ client, which needs
 the suggested packages.
TEXT

mkdir -p "$out"
package=$out/ctxvc_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$tree" "$package" >&2
echo "$package"
