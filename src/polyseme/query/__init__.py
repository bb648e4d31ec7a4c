"""Neighbours, senses and change, over any view."""

import os
import sys

# On macOS, FAISS and torch each bring a copy of OpenMP, and the second to start would abort.
if sys.platform == "darwin":
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
