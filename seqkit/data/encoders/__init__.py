"""Encoders turn columns into the arrays that a network reads."""
