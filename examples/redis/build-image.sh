#!/bin/sh
# Makes the image of scenario.yaml from Debian's packages, with no registry. It needs mmdebstrap, and Docker or Podman.
set -eu
engine=podman
if docker info >/dev/null 2>&1; then engine=docker; fi
archive=$(mktemp --suffix .tar)
trap 'rm -f "$archive"' EXIT
mmdebstrap --variant=essential --include=redis-server trixie "$archive" "$@"
"$engine" import "$archive" localhost/debian-redis:trixie
