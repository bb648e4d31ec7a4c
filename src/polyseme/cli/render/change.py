from polyseme.cli.render.queries import render_change

__all__ = ["render_change"]
