"""A small chat model that runs on this machine, for a first try without a provider's key."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from readthrough_cli.local.stack import LocalStackError

MODEL_NAME = "local/smollm2"
REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REVISION = "31b70e2e869a7173562077fd711b654946d38674"
DOWNLOAD_BYTES = 3_425_000_000
MODEL_BYTES = 1_020_000_000

_EMBEDDED_EXTRA = ("filelock", "gguf", "huggingface_hub", "numpy", "xllamacpp")


def model_path() -> Path:
    return user_cache_path("readthrough") / "smollm2-1.7b-instruct-q4_0.gguf"


def require_extra() -> None:
    if not all(map(find_spec, _EMBEDDED_EXTRA)):
        raise LocalStackError(
            f'{MODEL_NAME} needs its extra. Run: pip install "readthrough[embedded]" '
            "&& readthrough model download"
        )


def prepare() -> Path:
    """Downloads and converts the model, unless that is done, and returns its file."""
    require_extra()
    from filelock import FileLock

    model = model_path()
    work = model.with_name("smollm2-download")
    model.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(model.with_suffix(".lock")):
        if not model.exists():
            from readthrough_cli.local.embedded.convert import convert

            _download(work)
            convert(work, work / model.name)
            (work / model.name).replace(model)
        shutil.rmtree(work, ignore_errors=True)
    return model


def _download(folder: Path) -> None:
    import httpx
    from huggingface_hub import hf_hub_download

    present = sum(file.stat().st_size for file in folder.rglob("*"))
    needed = DOWNLOAD_BYTES + MODEL_BYTES - present
    if shutil.disk_usage(folder.parent).free < needed:
        raise LocalStackError(f"{MODEL_NAME} needs {needed / 1e9:.1f} GB free in {folder.parent}.")
    print(
        f"Downloading {REPOSITORY} ({DOWNLOAD_BYTES / 1e9:.1f} GB), once. "
        f"It is kept as a {MODEL_BYTES / 1e9:.1f} GB file in {folder.parent}.",
        file=sys.stderr,
    )
    try:
        for name in ("config.json", "tokenizer.json", "model.safetensors"):
            hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder)
    except (OSError, httpx.HTTPError) as error:
        raise LocalStackError(f"The download stopped. Run it again to go on. {error}") from error
