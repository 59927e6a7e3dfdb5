"""Audio, image and video files to arrays. All but `kinds` and `parallel` need the `media` extra."""
