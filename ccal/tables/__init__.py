"""Datasets as tables, and tables as text."""
