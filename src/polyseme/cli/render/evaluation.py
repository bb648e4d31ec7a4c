from polyseme.cli.render.store import render_evaluations

__all__ = ["render_evaluations"]
