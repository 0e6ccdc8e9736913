import os
import signal
import textwrap

import pytest
from typer.testing import CliRunner

from readthrough_cli.main import app

SETTINGS = ("_API_KEY", "_API_SECRET", "_BASE_URL", "_API_BASE", "_MAX_CONCURRENCY", "_BEDROCK")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees a developer's keys, data or service."""
    for name in os.environ:
        if name.startswith(("READTHROUGH_", "FORCE_COLOR")) or name.endswith(SETTINGS):
            monkeypatch.delenv(name)
    monkeypatch.setenv("READTHROUGH_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def cli():
    def run(*arguments, exits=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
        return path

    return write
