#!/usr/bin/env bash
# Serves ship/ on HOST (127.0.0.1) and PORT (8000).
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
for python in "$here/.venv/bin/python" "$here/.venv/Scripts/python.exe"; do
  if [ -x "$python" ]; then exec "$python" "$here/server.py" "$@"; fi
done
echo "error: there is no .venv yet; run \`make all\` first" >&2
exit 1
