# Usage: start.sh KIT PYTHON COMMAND [gradle]. Runs the gate with the probes in its environment.
export OCTO_CODE_ROOT="$(pwd -P)" OCTO_CODE_KIT="$1" OCTO_CODE_PYTHON="$2" OCTO_CODE_REPORTS="$1/reports"
export PYTHONPATH="$1${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="--require \"$1/octo_probes/node.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
# Turbo would keep these variables from the scripts that it starts.
export TURBO_ENV_MODE=loose

# Only init.d reaches every Gradle, also one that a wrapper downloads. Outside a gate the script does nothing.
if [ "$4" = gradle ]; then
    export GRADLE_USER_HOME="${GRADLE_USER_HOME:-$HOME/.gradle}"
    export GRADLE_OPTS="$GRADLE_OPTS -Dorg.gradle.daemon=false -Dorg.gradle.configuration-cache=false"
    mkdir -p "$GRADLE_USER_HOME/init.d" && cp "$1/octo_probes/octo-code-tests.gradle" "$GRADLE_USER_HOME/init.d/"
fi

# Only what is installed gets a shim, so `command -v uv` answers as it would without us.
for shim in "$1"/shims/*; do
    if command -v "${shim##*/}" >/dev/null; then
        PATH="$shim:$PATH"
    fi
done
exec /bin/sh -c "$3"
