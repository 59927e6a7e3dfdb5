"""Guards against data leakage: subjects, duplicates and columns that reveal the target."""
