# Usage: start.sh KIT PYTHON COMMAND. Runs the gate with the probes in its environment.
export OCTO_CODE_KIT="$1" OCTO_CODE_PYTHON="$2" OCTO_CODE_REPORTS="$1/reports"
export PYTHONPATH="$1${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="--require \"$1/octo_probes/node.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"

# Only what is installed gets a shim, so `command -v uv` answers as it would without us.
for shim in "$1"/shims/*; do
    if command -v "${shim##*/}" >/dev/null; then
        PATH="$shim:$PATH"
    fi
done
exec /bin/sh -c "$3"
