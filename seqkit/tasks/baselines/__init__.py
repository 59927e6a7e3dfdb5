"""Cheap models that a network is compared with. Predicting with them needs only NumPy."""
