"""Dates, time zones, frequency and seasonality."""
