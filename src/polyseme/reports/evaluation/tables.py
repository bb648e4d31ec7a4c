from polyseme.reports.files import save_predictions as write_predictions
from polyseme.reports.files import save_scores as write_scores

__all__ = ["write_predictions", "write_scores"]
