"""FAISS's threads on the processor."""

import sys

import faiss


def limit_threads() -> None:
    """On macOS, keep FAISS to one thread: its copy of OpenMP can crash beside torch's.

    The setting holds for the calling thread only, so call this before each parallel call of FAISS.
    """
    if sys.platform == "darwin":
        faiss.omp_set_num_threads(1)
