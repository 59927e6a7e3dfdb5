"""`train --from RUN`: what a new training takes over from a finished one."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from seqkit.data.dataset import Dataset
from seqkit.data.digests import source_digests
from seqkit.data.fingerprints import of_spans
from seqkit.data.learned import learned_from, unlearned_test
from seqkit.data.numeric import StepEncoding
from seqkit.data.rows import TEST, VALIDATION
from seqkit.data.spans import Examples
from seqkit.errors import UserError, counted, listed, quoted
from seqkit.notes import note
from seqkit.recipe.keys import Data, Recipe, Section
from seqkit.recipe.sources import without_part
from seqkit.runs.folder import LEARNED, RunFolder
from seqkit.workflows.rebuild import network_of, recipe_of

if TYPE_CHECKING:
    from seqkit.network.model import Network

# The keys that shape the weights, or what they were trained to read.
FIXED = {
    "": {"task", "layers", "decoder"},
    "data": {"window", "horizon", "tokens", "target_tokens"},
    "head": {"ensemble", "tied", "shortcut"},
}
SPLIT_KEYS = ("split", "layout", "id", "time", "inputs", "target", "dialect")  # each can move a row's part
RATE = 0.5  # as a share of the run's own, so that the first steps do not undo what it knows


def inherited(recipe: Recipe, start: RunFolder) -> Recipe:
    earlier = recipe_of(start)
    fixed = FIXED | {"adapter": earlier.adapter.model_fields_set - {"augment"}}
    sections: dict[str, Section] = {}
    for name, keys in fixed.items():
        ours, theirs = (getattr(one, name) if name else one for one in (recipe, earlier))
        taken = {key: getattr(theirs, key) for key in sorted(keys & theirs.model_fields_set)}
        for key, value in taken.items():
            if key in ours.model_fields_set and getattr(ours, key) not in (value, None):
                advice = "Give --from a run of this task." if key == "task" else "Remove this key."
                problem = f"{start.path} was trained with {quoted(value, 200)}, and its weights fit no other."
                raise UserError(f"{problem} {advice}", key=f"{name}.{key}".lstrip("."))
        sections[name] = ours.model_copy(update=taken)
    if isinstance(start.task.encoding, StepEncoding) and earlier.data.layout != "wide":
        columns = {key: getattr(earlier.data, key) for key in ("inputs", "categories", "known")}
        sections["data"] = sections["data"].with_defaults(**columns)
    sections["train"] = recipe.train.with_defaults(learning_rate=earlier.train.learning_rate * RATE)
    continued = sections.pop("").model_copy(update=sections)
    assert isinstance(continued, Recipe)
    return continued


def with_encoding(dataset: Dataset, start: RunFolder) -> Dataset:
    """A lone column of text, lists or media may have another name. The columns of steps may not."""
    ours, theirs, encoding = dataset.schema, start.task.schema, start.task.encoding
    if isinstance(encoding, StepEncoding):
        found, wanted = (
            [f"{name} ({kind})" for name, kind in ((one.targets if one.series else {}) | one.inputs).items()]
            + ([f"{one.time.name} (time)"] if one.time and encoding.uneven else [])
            for one in (ours, theirs)
        )
    else:
        found, wanted = (list(map(str, one.inputs.values())) for one in (ours, theirs))
        encoding = encoding.model_copy(update={"column": next(iter(ours.inputs))})
    if found != wanted or ours.known != theirs.known or ours.layout != theirs.layout:
        raise UserError(
            f"{start.path} reads {listed(wanted)} as {theirs.layout}, but this recipe gives {listed(found)} "
            f"as {ours.layout}. Name the same columns, in the same order and roles.",
            key="data.inputs",
        )
    if ours.prose and ours.layout == "steps":  # running text is cut into other examples each time
        _note_shared_data(dataset.keys, start)
    return replace(dataset, encoding=encoding)


def with_unlearned_test(parts: list[Examples], start: RunFolder) -> list[Examples]:
    test, held = unlearned_test(parts, start.learned), len(parts[TEST])
    if held and not len(test):
        problem = f"{start.path} has learned from every test example. Name a file of other rows"
        raise UserError(f"{problem}, or set this to 0.", key="data.test")
    if len(test) < held:
        note(
            f"{start.path} has learned from {counted(held - len(test), 'test example')}, "
            f"so the scores are on the other {len(test):,}."
        )
    if not held and (met := int(np.isin(of_spans(parts[VALIDATION].inputs), start.learned).sum())):
        found = counted(met, "validation example")
        note(f"{start.path} has already met {found}, so these scores flatter. Set data.test for true ones.")
    return [*parts[:TEST], test]


def save_learned(draft: Path, parts: list[Examples], start: RunFolder | None) -> None:
    own = learned_from(parts)
    np.save(draft / LEARNED, np.union1d(own, start.learned) if start else own)


def _note_shared_data(keys: Data, start: RunFolder) -> None:
    earlier, then, now = recipe_of(start).data, start.manifest["source_digests"], source_digests(keys)
    learned, given = then["train"] | then["validation"], now["train"] | now["validation"] | now["test"]
    risk = "may have learned from rows that are held out here"
    if None in (*learned.values(), *given.values()):
        note(f"Data given in Python or by a pipe cannot be compared, so {start.path} {risk}.")
        return
    same_sources = all(list(then[part].values()) == list(now[part].values()) for part in now)
    deciding = [*SPLIT_KEYS, *(part for part in now if not now[part])]
    if same_sources and all(getattr(earlier, key) == getattr(keys, key) for key in deciding):
        return
    contents, paths = set(learned.values()), {without_part(Path(name)) for name in learned}
    folders = {folder for path in paths for folder in path.parents}
    shared = {
        path.name
        for name, digest in given.items()
        for path in [without_part(Path(name))]
        if digest in contents or path in folders or paths & {path, *path.parents}
    }
    if shared:
        note(f"{start.path} also used {listed(sorted(shared))}, and {risk}.")


def take_weights(network: "Network", start: RunFolder, with_output: bool) -> None:
    for ours, theirs in zip(network.members, network_of(start).members, strict=True):
        pairs = zip(ours.layers if with_output else ours.chain.layers, theirs.layers, strict=False)
        for layer, source in pairs:
            for weight, value in zip(layer.trainable_weights, source.trainable_weights, strict=True):
                weight.assign(value)
    if not with_output:
        note(f"What is predicted differs from {start.path}, so the output layer starts afresh.")
