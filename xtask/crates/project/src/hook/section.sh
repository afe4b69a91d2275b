{begin}# Checks the generated files in what is staged. `opsheet hook uninstall` removes these lines.
(
    unset GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS
    if [ -z "$(git ls-files --cached --others --exclude-standard -- {marks})" ]; then
        # A branch may lack the project. After a move, though, it would never be checked again.
        gone=$(git diff-index --cached --name-only HEAD -- {marks} 2>/dev/null)
        [ -n "$gone" ] && git diff-index --cached -M --diff-filter=R --name-status HEAD | cut -f2 | grep -qxF "$gone" || exit 0
        echo error: the project has moved, so run opsheet hook uninstall and opsheet hook install in its new folder >&2
        exit 2
    fi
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
