"""The hardware and libraries of this machine."""

from polyseme.cli.render.terminal import labelled_lines
from polyseme.results.store import Diagnosis


def render_diagnosis(machine: Diagnosis) -> str:
    """List what will be used, and then the problems."""
    facts = {
        "cores": str(machine.cores),
        "GPUs": ", ".join(machine.gpus) or "none",
        "encoding": f"{machine.encoder_device}, in {machine.precision} for the default models",
        "searching": machine.search_device,
        "WordNet": machine.wordnet or "not in the usual places: give --wordnet",
        "versions": ", ".join(f"{name} {number}" for name, number in machine.versions.items()),
    }
    lines = labelled_lines(facts)
    lines += [f"Problem: {problem}" for problem in machine.problems]
    return "\n".join(lines)
