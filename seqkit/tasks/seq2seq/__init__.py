"""Translation and transcription."""
