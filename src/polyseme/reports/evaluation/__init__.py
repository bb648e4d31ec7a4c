"""An evaluation's page, figures and tables, made from its result alone."""
