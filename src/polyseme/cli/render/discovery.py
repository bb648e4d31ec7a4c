from polyseme.cli.render.queries import render_discovery

__all__ = ["render_discovery"]
