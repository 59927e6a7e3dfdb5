"""The kinds of input. Each is fitted on the training rows, and turns rows into spans of steps."""

from typing import Annotated

from pydantic import Field

from seqkit.data.encoders.media import MediaEncoding
from seqkit.data.encoders.numeric import SequenceEncoding, StepEncoding
from seqkit.data.encoders.text import TextEncoding
from seqkit.data.rows import Rows
from seqkit.data.schema import Schema
from seqkit.recipe.keys import Recipe

Encoding = Annotated[
    StepEncoding | SequenceEncoding | TextEncoding | MediaEncoding, Field(discriminator="kind")
]


def fit_encoding(rows: Rows, schema: Schema, recipe: Recipe) -> Encoding:
    if "text" in schema.inputs.values():
        assert recipe.data.tokens
        return TextEncoding.fit(rows, schema, recipe.adapter, recipe.data.tokens)
    if schema.reads_media:
        return MediaEncoding.fit(rows, schema, recipe.adapter)
    if "sequence" in schema.inputs.values():
        return SequenceEncoding.fit(rows, schema, recipe.adapter)
    return StepEncoding.fit(rows, schema, recipe.adapter)
