"""Transcription: the text of speech or handwriting, by CTC."""
