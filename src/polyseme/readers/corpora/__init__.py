"""The formats that a corpus may come in.

To add one, write a module here that defines a `base.Format`, and list it in `formats.py`.
"""
