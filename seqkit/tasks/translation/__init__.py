"""Translation: a text for each sequence, from an encoder and a decoder."""
