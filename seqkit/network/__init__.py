"""The network in Keras, and its export."""
