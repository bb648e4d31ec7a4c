from polyseme.reports.evaluation import save_figures as write_figures
from polyseme.reports.evaluation import save_report as write_page

__all__ = ["write_figures", "write_page"]
