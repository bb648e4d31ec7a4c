from polyseme.cli.render.store import render_tagging

__all__ = ["render_tagging"]
