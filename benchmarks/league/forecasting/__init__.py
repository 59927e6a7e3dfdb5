"""Forecasting, beside Chronos-2, AutoETS and Theta."""
