"""The server as a fuzzer sees it."""

import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def test_schemathesis_finds_no_server_error(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = ["run", f"{server}/openapi.json", "--checks", checks, "--seed", "0", "-n", "60"]
    program = shutil.which("schemathesis", path=sys.executable.rpartition("python")[0])
    assert subprocess.run([program, *command], cwd=tmp_path).returncode == 0
