#!/bin/sh
# Installs the missing packages of the given groups in packages.txt, and says which.
set -eu
cd "$(dirname "$0")/.."

wanted=$(for group in "$@"; do sed -n "s/^$group: //p" packages.txt; done)
if ! command -v dpkg-query >/dev/null; then
  echo "Not a Debian system: make sure that you have the likes of" $wanted >&2
  exit 0
fi

missing=
for package in $wanted; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing Debian packages:$missing" >&2
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing \
  >/dev/null
