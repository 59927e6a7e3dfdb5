"""Plots as data, which `report/` renders."""
