"""What this machine offers, and what `auto` makes of it."""

import platform
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import click

from polyseme.cli import options
from polyseme.cli.text import plain

_PACKAGES = ("polyseme", "torch", "transformers", "faiss-gpu", "faiss-cpu", "zarr", "dask")


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Show the hardware and libraries that will be used."""
    import torch
    from dask.system import CPU_COUNT

    from polyseme.encoder.hardware.gpus import choose_device, gpu_problem, working_gpus
    from polyseme.encoder.precision import fastest_precision
    from polyseme.query import gpu
    from polyseme.query.senses.wordnet import find_wordnet

    device = choose_device("auto")
    wordnet = find_wordnet(None)
    facts: dict[str, Any] = {
        "cores": CPU_COUNT,
        "gpus": [torch.cuda.get_device_name(n) for n in working_gpus()],
        "encoder_device": torch.device(device).type,
        "precision": fastest_precision(device, int8_allowed=True),
        "search_device": "cuda" if gpu.count_gpus() else "cpu",
        "wordnet": wordnet and str(wordnet.folder),
        "versions": {"python": platform.python_version()} | _installed(),
    }
    facts["problems"] = _problems(facts, gpu_problem(), gpu.problem())
    options.show(facts, _render, as_json)


def _installed() -> dict[str, str]:
    found = {}
    for name in _PACKAGES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


def _problems(
    facts: dict[str, Any], torch_problem: str | None, faiss_problem: str | None
) -> list[str]:
    problems = []
    if {"faiss-gpu", "faiss-cpu"} <= facts["versions"].keys():
        problems.append("faiss-gpu and faiss-cpu own the same files. Uninstall both, and add one.")
    if torch_problem:
        problems.append(torch_problem)
    elif facts["search_device"] == "cuda" and not facts["gpus"]:
        problems.append("FAISS finds a GPU and torch does not. Install a CUDA build of torch.")
    if faiss_problem:
        problems.append(faiss_problem)
    return problems


def _render(facts: dict[str, Any]) -> str:
    lines = {
        "cores": facts["cores"],
        "GPUs": ", ".join(facts["gpus"]) or "none",
        "encoding": f"{facts['encoder_device']}, in {facts['precision']} for the default models",
        "searching": facts["search_device"],
        "WordNet": facts["wordnet"] or "not in the usual places: give --wordnet",
        "versions": ", ".join(f"{name} {number}" for name, number in facts["versions"].items()),
    }
    table = (f"{name:<10} {plain(str(value))}" for name, value in lines.items())
    return "\n".join([*table, *(f"Problem: {problem}" for problem in facts["problems"])])
