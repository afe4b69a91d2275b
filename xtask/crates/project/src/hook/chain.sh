#!/bin/sh
# The hook that was here may act by its own name, or look for files beside it. So it runs as `pre-commit`, in a folder
# of links to this one's files.
hooks=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P) || exit
[ -x "$hooks/pre-commit.before-opsheet" ] || exit 0
mirror=$(mktemp -d "$hooks.XXXXXX") || exit
trap 'rm -rf "$mirror"' EXIT
trap 'exit 130' HUP INT TERM
echo '*' >"$mirror/.gitignore"
ln -s "$hooks"/* "$mirror" && ln -sf "$hooks/pre-commit.before-opsheet" "$mirror/pre-commit" && "$mirror/pre-commit" "$@"
