"""Text and spans in, vectors out. torch is imported only when a model is loaded."""
