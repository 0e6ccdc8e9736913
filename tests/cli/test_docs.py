"""The manual's examples, run as they are printed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.fake import Calls, call, using

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def one_model_for_all(fake, agent):
    def reply(asked):
        if not asked.schema:
            return agent(asked)
        return fake.caller(asked) if "say" in asked.schema["properties"] else fake.judge(asked)

    return reply


STARTER_AGENT = using(Calls([("check_repair", {"ticket": "4417"}), ("book_appointment", {})]))


def test_the_commands_lead_from_init_to_a_published_version(cli, service, fake):
    service.put("/providers/openai", {"api_key": "key", "api_base": fake.url})
    setattr(fake, "gpt-4.1-mini", one_model_for_all(fake, STARTER_AGENT))
    for line in "".join(blocks("cli.md", "sh")).splitlines():
        cli(*shlex.split(line)[1:])
    assert len(service.all("/agents/desk/versions")) == 1


def test_the_workflow_gates_a_release(cli, service, fake, tmp_path):
    cli("init", "desk", "--model", "fake/all")
    fake.all = one_model_for_all(fake, STARTER_AGENT)
    [job] = YAML(typ="safe").load(blocks("ci.md", "yaml")[0])["jobs"].values()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    for step in job["steps"]:
        if step.get("run", "").startswith("readthrough"):
            subprocess.run(
                ["sh", "-ec", step["run"]], env=variables, check=True, capture_output=True
            )
    assert "3 of 3" in (tmp_path / "summary").read_text()
    assert len(service.all("/agents/desk/versions")) == 1


def test_the_example_files_run(cli, service, fake, write):
    agent, suite = blocks("folder.md", "yaml")
    write("desk/agent.yaml", agent)
    write("desk/suite.yaml", suite)
    write("desk/suite.csv", blocks("folder.md", "csv")[0])
    fake.all = one_model_for_all(fake, using(call("check_repair", ticket="4417")))
    assert "2 of 2" in cli("run", "desk", "--model", "fake/all", "--judge-model", "fake/all").stdout
    labelled = write("calls.jsonl", blocks("cli.md", "json")[0])
    assert "call-7" in cli("calibrate", labelled, "--judge-model", "fake/judge").stdout
