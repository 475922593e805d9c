"""Plumbing shared by all readers: finding files, opening them and splitting text into columns."""
