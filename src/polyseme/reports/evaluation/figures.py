from polyseme.reports.evaluation import draw_all

__all__ = ["draw_all"]
