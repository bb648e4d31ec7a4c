"""An evaluation's page, figures and tables."""
