"""Writes the manual's tables from the measurements in docs/figures."""
