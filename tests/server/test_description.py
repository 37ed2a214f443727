"""The OpenAPI description is true, and no request that schemathesis makes of it gets a 5xx."""

import sys

import pytest

from tests.checkout import ROOT
from tests.pipeline.workspaces import run
from tests.server.servers import PICK_TOKEN, keeping_picks, serving

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_a_seeded_run_finds_no_failure(service, tmp_path):
    with serving(keeping_picks(service, tmp_path)) as client:
        options = ["--seed", "0", "--max-examples", "20", "--checks", CHECKS, "--request-timeout", "300"]
        options += ["--phases", "examples,fuzzing", "--suppress-health-check", "all", "--generation-database", "none"]
        options += ["--header", f"Authorization: Bearer {PICK_TOKEN}"]
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json", *options]
        said = run(tmp_path, *command, PYTHONPATH=ROOT, SCHEMATHESIS_HOOKS="tests.server.fuzzing", NO_PROXY="*").stdout
    assert "Tested: 10" in said
