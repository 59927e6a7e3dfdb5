"""A word's spelling, as a few pieces that words unseen in training share with those that were seen."""

import polars as pl

BEGINNINGS = (1, 3, 5)  # in letters
ENDINGS = (1, 2, 3, 4, 6)
PIECES = 2 + len(BEGINNINGS) + len(ENDINGS)
SHAPES = ((r"\p{Lu}", "X"), (r"[\p{L}\p{M}--X]+", "x"), ("XX+", "XX"), (r"\d+", "0"))


def pieces_of(words: pl.Series) -> pl.Series:
    """Every word in lower case, then every word's shape (`Xx-0` for `Area-51`), beginnings and endings."""
    word = shape = pl.col("word")
    for pattern, stand_in in SHAPES:
        shape = shape.str.replace_all(pattern, stand_in)
    lower = word.str.to_lowercase()
    pieces = [
        "word " + lower,
        "shape " + shape.str.head(8),
        *(f"first{size} " + lower.str.head(size) for size in BEGINNINGS),
        *(f"last{size} " + lower.str.tail(size) for size in ENDINGS),
    ]
    given = words.alias("word").to_frame()
    distinct = given.unique().with_columns(piece.alias(str(at)) for at, piece in enumerate(pieces))
    return pl.concat(given.join(distinct, on="word", how="left", maintain_order="left").drop("word"))
