"""Affix and shape features, which words unseen in training share with words in the vocabulary."""

import polars as pl

PREFIX_LENGTHS = (1, 3, 5)  # in letters
SUFFIX_LENGTHS = (1, 2, 3, 4, 6)
PIECES = 2 + len(PREFIX_LENGTHS) + len(SUFFIX_LENGTHS)
SHAPES = ((r"\p{Lu}", "X"), (r"[\p{L}\p{M}--X]+", "x"), ("XX+", "XX"), (r"\d+", "0"))


def affix_features(words: pl.Series) -> pl.Series:
    """Returns all words in lower case, then their shapes (`Xx-0` for `Area-51`), prefixes and suffixes."""
    word = shape = pl.col("word")
    for pattern, replacement in SHAPES:
        shape = shape.str.replace_all(pattern, replacement)
    lower = word.str.to_lowercase()
    features = [
        "word " + lower,
        "shape " + shape.str.head(8),
        *(f"first{size} " + lower.str.head(size) for size in PREFIX_LENGTHS),
        *(f"last{size} " + lower.str.tail(size) for size in SUFFIX_LENGTHS),
    ]
    frame = words.alias("word").to_frame()
    distinct = frame.unique().with_columns(feature.alias(str(at)) for at, feature in enumerate(features))
    return pl.concat(frame.join(distinct, on="word", how="left", maintain_order="left").drop("word"))
