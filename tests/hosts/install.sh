#!/bin/sh
# Installs the hosts, at the versions that are tested (about 2 GB).
# Usage: install.sh PREFIX. Then set RIG_PREFIX to that folder.
set -eu

mkdir -p "${1:?usage: install.sh PREFIX}"
prefix=$(cd "$1" && pwd)

# Node, and the ripgrep that OpenCode would otherwise try to download.
[ -x "$prefix/node/bin/node" ] || micromamba create -y -q -p "$prefix/node" -c conda-forge nodejs=24 ripgrep

PATH="$prefix/node/bin:$PATH" npm install --prefix "$prefix" --save-exact --no-audit --no-fund \
    @anthropic-ai/claude-code@2.1.358 \
    @openai/codex@0.177.3 \
    @google/gemini-cli@0.72.0 \
    opencode-ai@1.19.5 \
    @github/copilot@1.0.102 \
    @qwen-code/qwen-code@0.24.4 \
    @mariozechner/pi-coding-agent@0.73.1
