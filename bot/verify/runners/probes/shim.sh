#!/bin/sh
# Stands in front of a program on PATH: puts back a probe that the gate's own settings replaced
# (`PYTHONPATH=src pytest`), or hands a test run to the probe that wraps it.
octo_program=${0##*/} octo_kit=${0%/shims/*}

# Off the PATH, or a version manager that looks for the "system" program would come back here.
octo_path=":$PATH:"
while :; do
    case $octo_path in
        *":${0%/*}:"*) octo_path="${octo_path%%":${0%/*}:"*}:${octo_path#*":${0%/*}:"}" ;;
        *) break ;;
    esac
done
octo_path=${octo_path#:}
PATH=${octo_path%:}

if [ -n "$OCTO_CODE_REPORTS" ]; then
    case $octo_program in
        go | cargo)
            case " $* " in *" test "* | *" t "*)
                exec "$OCTO_CODE_PYTHON" -I -S "$octo_kit/octo_probes/wrap.py" "$octo_program" "$@"
            esac ;;
        golangci-lint)
            # By default it leaves out all but three of a kind, and doesn't say so.
            [ "$1" != run ] || set -- "$@" --max-same-issues=0 --max-issues-per-linter=0 ;;
        node)
            case $NODE_OPTIONS in
                *"$octo_kit"*) ;;
                *) export NODE_OPTIONS="--require \"$octo_kit/octo_probes/node.cjs\" $NODE_OPTIONS" ;;
            esac
            # The usual case, which `node_runner.cjs` would otherwise start a second node for.
            case "$* $NODE_OPTIONS" in
                *--test-reporter*) ;;
                "--test "*)
                    [ -e "$octo_kit/focus.json" ] || set -- "--test-reporter=$octo_kit/octo_probes/node_usual.cjs" --test-reporter-destination=stdout \
                        "--test-reporter=$octo_kit/octo_probes/node_runner.cjs" --test-reporter-destination=stdout "$@" ;;
            esac ;;
        *)
            case ":$PYTHONPATH:" in
                *":$octo_kit:"*) ;;
                *) export PYTHONPATH="$octo_kit${PYTHONPATH:+:$PYTHONPATH}" ;;
            esac ;;
    esac
fi
exec "$octo_program" "$@"
