# Installs pinned peers under the build folder, and runs them where they can reach nothing. Sourced, on Linux.

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
peers=$target/peers
mkdir -p "$peers"

# The conformance suite needs Node 22.
export PATH=$peers/node/bin:$PATH
if ! node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then
    command -v micromamba >/dev/null || { echo "install Node 22 or later, or micromamba" >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$peers/node" --channel conda-forge nodejs=22
    hash -r
fi

# once FOLDER COMMAND...: runs the command unless it has already succeeded for that folder.
once() {
    local stamp=$peers/$1/.installed
    shift
    [ "$(cat "$stamp" 2>/dev/null)" = "$*" ] || { "$@" && echo "$*" >"$stamp"; }
}

npm_packages() {
    once "$1" npm install --prefix "$peers/$1" --silent --no-audit --no-fund --ignore-scripts "${@:2}"
}

python_packages() {
    [ -d "$peers/$1" ] || python3 -m venv "$peers/$1"
    once "$1" "$peers/$1/bin/pip" install --quiet "${@:2}"
}

# With the SDKs' clients and the conformance suite, which share their packages.
real_servers() {
    npm_packages interop \
        @modelcontextprotocol/server-{everything,memory,filesystem}@2026.8.31 \
        @modelcontextprotocol/{server,client}@2.6.0 \
        @modelcontextprotocol/sdk@1.32.3 \
        @modelcontextprotocol/conformance@0.2.0-alpha.12
    python_packages mcp-2.4.1 mcp==2.4.1 mcp-server-time==2026.10.19
}

# Some peers listen on every interface, so they get a network with only loopback, and an empty environment.
isolated() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(--map-root-user)
    unshare --net "${as_root[@]}" env -i PATH="$PATH:/usr/sbin" LANG=C.UTF-8 sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
