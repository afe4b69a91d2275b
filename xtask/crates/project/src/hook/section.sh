{begin}# Checks the generated files in what is staged. `opsheet hook uninstall` removes these lines.
(
    unset GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS
    [ -n "$(git ls-files --cached --others --exclude-standard -- {marks})" ] || exit 0
    note=$(git rev-parse --git-path {note})
    program=$(cd {root} 2>/dev/null && {{ {lookup}; }}) || program=

    # The note names the last tree that passed, and what that result depended on. A newer program may give another.
    IFS='
'
    set -f
    noted() {{ sed -n "s/^$1 //p" "$note"; }}
    is_same() {{ git diff-index --cached --quiet --ignore-submodules=none --no-renames "$@" 2>/dev/null; }}
    [ -s "$note" ] && [ ! "$program" -nt "$note" ] &&
        is_same "$(noted tree)" -- $(noted content) &&
        is_same --diff-filter=ADT "$(noted tree)" -- $(noted name) && exit 0

    # A sparse checkout may leave the project out.
    [ -d {root} ] || [ "$(git config --bool core.sparseCheckout)" != true ] || exit 0
    cd {root} || exit
    [ -z "$program" ] || exec "$program" {arguments}
    echo error: the pre-commit hook needs {name} on the PATH, or git commit --no-verify >&2
    exit 2
) || exit
{end}
