"""What a training is made of, so that two can be told apart. Where the files lie is no part of it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqkit.data.fingerprints import of_spans
from seqkit.data.media import MediaEncoding
from seqkit.data.rows import PART_NAMES
from seqkit.data.spans import Examples
from seqkit.errors import quoted
from seqkit.recipe.keys import Recipe
from seqkit.runs.folder import KERAS_MODEL
from seqkit.version import __version__
from seqkit.workflows.prepare import Prepared

MOST_CHANGES = 6


@dataclass(frozen=True)
class Identity:
    contents: dict[str, str]  # a digest for each source, by its key and its place in a list
    names: dict[str, str]  # of those sources, for messages
    keys: dict[str, Any]

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.contents, self.keys], sort_keys=True).encode()).hexdigest()[
            :16
        ]

    def changes_since(self, then: "Identity") -> str:
        """The data first, since defaults follow from it."""
        changes = []
        for source in self.contents | then.contents:
            if self.contents.get(source) != then.contents.get(source):
                key, (old, new) = source.partition("#")[0], (one.names.get(source) for one in (then, self))
                moved = f"{key} has {new or 'nothing'} in place of {old or 'nothing'}"
                changes.append(f"{new} ({key}) has changed" if old == new else moved)
        for key, value in self.keys.items():
            if value != then.keys.get(key):
                changes.append(f"{key} was {_shown(then.keys.get(key))} and is now {_shown(value)}")
        more = f"; and {len(changes) - MOST_CHANGES} more" if len(changes) > MOST_CHANGES else ""
        return "; ".join(changes[:MOST_CHANGES]) + more


def identity_of(prepared: Prepared) -> Identity:
    keys, sources = dotted_keys(prepared.recipe), {}
    for part in PART_NAMES:
        for place, (path, digest) in enumerate(prepared.digests[part].items()):
            keys[f"data.{part}"] = "its own data"
            sources[f"data.{part}#{place}"] = Path(path).name, digest or _of_examples(prepared.parts)
    if isinstance(encoding := prepared.task.encoding, MediaEncoding):  # a table only names its files
        files = prepared.rows.frame[encoding.column].unique(maintain_order=True)
        sources["data.train#media"] = "a media file", _of_files(files.to_list())
    if prepared.start:
        sources["--from"] = prepared.start.path.name, prepared.start.manifest["sha256"][KERAS_MODEL]
    keys |= {"adapter.backbone": Path(prepared.recipe.adapter.backbone).name, "seqkit": __version__}
    names, contents = ({source: pair[side] for source, pair in sources.items()} for side in (0, 1))
    return Identity(contents, names, keys)


def dotted_keys(recipe: Recipe) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for name, value in recipe.model_dump(mode="json").items():
        inner = value if isinstance(value, dict) else {}
        keys |= {f"{name}.{key}": one for key, one in inner.items()} or {name: value}
    return keys


def _of_examples(parts: list[Examples]) -> str:
    """For data from Python or a pipe, which cannot be read a second time."""
    digest = hashlib.sha256()
    for spans in (spans for part in parts for spans in (part.inputs, part.targets, part.future) if spans):
        digest.update(of_spans(spans).tobytes())
    return digest.hexdigest()


def _of_files(paths: list[str]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with Path(path).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _shown(value: Any) -> str:
    return quoted(value, 200) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
