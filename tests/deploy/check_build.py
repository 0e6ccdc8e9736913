"""What `sam build` made, and whether it runs. `make deployable` builds and then runs these."""

import json
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from layers import build
from tests.deploy.template import FUNCTIONS, ROOT
from tests.llm import wire

BUILT = ROOT / ".aws-sam" / "build"
LAYERS = {"CoreLayer": "core", "LlmLayer": "llm"}
MOST_MIB = 240  # Lambda's limit is 250
ELF_AARCH64 = 183


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_fits_lambda_with_its_layers(name):
    parts = [files(BUILT / part) for part in (name, *FUNCTIONS[name]["Layers"])]
    assert all(parts)
    assert sum(path.stat().st_size for part in parts for path in part) < MOST_MIB * 2**20


@pytest.mark.parametrize("layer", LAYERS)
def test_native_code_is_for_arm64(layer):
    assert {path.read_bytes()[18] for path in (BUILT / layer).rglob("*.so")} == {ELF_AARCH64}


def test_the_core_layer_holds_every_file_of_the_package():
    source = ROOT / "layers" / "core"
    wanted = [path for path in files(source / "readthrough") if path.suffix != ".pyc"]
    built = BUILT / "CoreLayer" / "python"
    assert [path for path in wanted if not (built / path.relative_to(source)).exists()] == []


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    """Runs probe.py on Lambda's Python, with a function and its layers alone on the path."""
    python = build.runtime_python()
    assert python, f"Running the layers needs python{build.RUNTIME}."
    assert sys.platform == "linux", "The layers run on Linux only."
    folder = tmp_path_factory.mktemp("layers")
    with ThreadPoolExecutor() as pool:
        builds = [
            pool.submit(build.build, layer, folder / name, platform.machine())
            for name, layer in LAYERS.items()
        ]
    for each in builds:
        each.result()

    def run(name, **orders):
        function = FUNCTIONS[name]
        orders["path"] = [str(BUILT / name), *(str(folder / each) for each in function["Layers"])]
        orders["handler"] = function["Handler"]
        environment = {
            "AWS_ACCESS_KEY_ID": "none",
            "AWS_SECRET_ACCESS_KEY": "none",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        script = Path(__file__).with_name("probe.py")
        command = [python, "-I", "-S", "-B", script, json.dumps(orders)]
        return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])

    return run


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_handler_loads_from_its_own_layers(probe, name):
    loaded = probe(name)["modules"]
    assert "readthrough" in loaded
    assert "litellm" not in loaded or "LlmLayer" in FUNCTIONS[name]["Layers"]


def test_the_api_has_prices_and_aws_clients_without_litellm(probe):
    found = probe("ApiFunction", services=sorted(build.SERVICES), price="openai/gpt-4.1")
    assert found["price"] > 0
    assert "litellm" not in found["modules"]


def test_every_provider_completes_a_tool_call(probe):
    call = wire.Says(call=("end_call", {}))
    without_usage = wire.Raw(200, wire.chat(call) | {"usage": None})  # needs the tokenizer
    models = ["own/uncounted", *wire.PATHS]
    with wire.Server() as server:
        server.answer(without_usage, call)
        found = probe("TurnLoopFunction", models=models, url=server.url, secret=wire.SECRET)
    assert found["calls"] == dict.fromkeys(models, "end_call")
