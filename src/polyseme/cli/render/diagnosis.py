from polyseme.cli.render.store import render_diagnosis

__all__ = ["render_diagnosis"]
