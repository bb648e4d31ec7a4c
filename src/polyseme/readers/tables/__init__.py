"""Rows from delimited text, workbooks and Parquet."""
