"""A model of the same architecture, tiny and random, stands in for the download."""

import json
import shutil
import sys
from types import SimpleNamespace

import httpx
import huggingface_hub
import numpy as np
import pytest

from readthrough_cli.local import embedded
from readthrough_cli.local.stack import LocalStackError
from tests.local.probing import PATIENCE_SECONDS, family, gone, probed
from tests.support.client import eventually

WIDTH = 64
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]


def vocabulary():
    """One token for each byte, spelt as GPT-2's tokenizer spells it."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    return [*SPECIAL, *map(chr, plain), *map(chr, range(256, 512 - len(plain))), "ab"]


def weights():
    shapes = {"embed_tokens": (len(vocabulary()), WIDTH), "norm": (WIDTH,)}
    shapes |= {f"layers.0.{name}_layernorm": (WIDTH,) for name in ("input", "post_attention")}
    shapes |= {f"layers.0.self_attn.{name}_proj": (WIDTH, WIDTH) for name in "qkvo"}
    shapes |= {f"layers.0.mlp.{name}_proj": (WIDTH, WIDTH) for name in ("gate", "up", "down")}
    random, header, data = np.random.default_rng(0), {}, b""
    for name, shape in shapes.items():
        bits = random.normal(0, 0.1, shape).astype(np.float32).view(np.uint32) >> 16
        header[f"model.{name}.weight"] = {"shape": shape, "data_offsets": [len(data)]}
        data += bits.astype(np.uint16).tobytes()
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + data


def published():
    config = {
        **dict.fromkeys(["hidden_size", "intermediate_size"], WIDTH),
        **dict.fromkeys(["num_hidden_layers", "num_attention_heads", "num_key_value_heads"], 1),
        "vocab_size": len(vocabulary()),
        "max_position_embeddings": 8192,
        "rms_norm_eps": 1e-5,
        "rope_theta": 130_000,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    tokenizer = {
        "model": {"vocab": {token: n for n, token in enumerate(vocabulary())}, "merges": ["a b"]},
        "added_tokens": [{"content": token, "special": True} for token in SPECIAL],
    }
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": weights(),
    }


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = SimpleNamespace(files=published(), free=10**12)

    def download(_repository, name, revision, local_dir):
        if name not in hub.files:
            raise httpx.ReadError("connection lost")
        local_dir.mkdir(exist_ok=True)
        (local_dir / name).write_bytes(hub.files[name])

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: hub)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return hub


def test_the_model_is_downloaded_once_after_saying_its_size(hub, capsys):
    model = embedded.prepare()
    assert "3.4 GB" in capsys.readouterr().err
    assert not list(model.parent.rglob("*.safetensors"))
    hub.files.clear()
    assert embedded.prepare() == model
    assert capsys.readouterr().err == ""


def test_a_broken_download_leaves_no_model_and_can_be_run_again(hub):
    del hub.files["model.safetensors"]
    with pytest.raises(LocalStackError, match="Run it again"):
        embedded.prepare()
    assert not embedded.model_path().exists()
    hub.files = published()
    assert embedded.prepare().exists()


def test_a_full_disk_is_named_before_the_download(hub):
    hub.free = 10**9
    with pytest.raises(LocalStackError, match=r"4\.4 GB free"):
        embedded.prepare()


def test_a_missing_extra_is_named(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(LocalStackError, match="embedded"):
        embedded.prepare()


def test_the_model_starts_on_demand_keeps_to_schemas_and_ends_with_the_stack(hub, site, tmp_path):
    model = embedded.prepare()
    sound = model.read_bytes()
    schema = {"type": "object", "properties": {"say": {"const": "hi"}}, "required": ["say"]}
    schema["additionalProperties"] = False
    question = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 200, "seed": 1}

    with probed(site, tmp_path / "data") as running:
        url = running.invoke("ApiFunction", {"describe": True})["environment"]["LOCAL_MODEL_URL"]

        def ask(**options):
            route = f"{url}/chat/completions"
            return httpx.post(route, json=question | options, timeout=PATIENCE_SECONDS).json()

        model.write_bytes(sound[:100])
        assert "damaged" in ask()["error"]["message"]
        model.write_bytes(sound)

        as_json = {"type": "json_schema", "json_schema": {"name": "line", "schema": schema}}
        first, again = ask(response_format=as_json), ask(response_format=as_json)
        assert json.loads(first["choices"][0]["message"]["content"]) == {"say": "hi"}
        assert again["usage"]["prompt_tokens_details"]["cached_tokens"] > 0

        tool = {"type": "function", "function": {"name": "greet", "parameters": schema}}
        with_tool = ask(tools=[tool], max_tokens=1)
        assert with_tool["usage"]["prompt_tokens"] > first["usage"]["prompt_tokens"] + 100
        processes = family(running.stack.pid)
    eventually(lambda: all(map(gone, processes)))
