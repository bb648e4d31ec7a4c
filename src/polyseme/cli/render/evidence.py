from polyseme.cli.render.queries import render_concordance, render_words

__all__ = ["render_concordance", "render_words"]
