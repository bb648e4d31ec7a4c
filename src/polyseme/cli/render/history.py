from polyseme.cli.render.queries import render_explanation, render_timeline

__all__ = ["render_explanation", "render_timeline"]
