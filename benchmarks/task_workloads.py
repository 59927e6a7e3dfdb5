"""Training and prediction of whole tasks on generated text, small and large, beside PyTorch."""

import json
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from workloads import Bench, Figures, Workload, seconds

import seqkit


@dataclass(frozen=True)
class Size:
    sentences: int
    words: int
    units: int
    batch: int


SIZES = {"small": Size(300, 500, 64, 32), "large": Size(6000, 8000, 256, 64)}


def sentences(size: Size) -> pl.DataFrame:
    """Words of Zipf's frequencies, a row each."""
    random, chances = np.random.default_rng(0), 1 / np.arange(1, size.words + 1)
    lengths = random.integers(5, 26, size.sentences)
    words = random.choice(size.words, lengths.sum(), p=chances / chances.sum())
    return pl.DataFrame({"sequence": np.repeat(np.arange(size.sentences), lengths), "word": words})


def text_task(task: str, name: str, bench: Bench) -> Workload:
    size, row = SIZES[name], f"{task}-{name}"
    word, tagging = pl.col("word"), task == "tagging"
    steps = sentences(size).with_columns(
        pl.format("w{}", word).alias("word"), target=pl.format("t{}", word % (17 if tagging else size.words))
    )
    pairs = steps.group_by("sequence", maintain_order=True).agg(pl.all().str.join(" ")).drop("sequence")
    pairs.write_csv(peers_file := bench.scratch / f"{row}-pairs.csv")
    table = steps if tagging else pairs
    table.write_csv(bench.scratch / f"{row}.csv")
    data = {"train": f"{row}.csv", "target": "target", "test": 2} | ({"id": "sequence"} if tagging else {})
    keys = {"adapter": {"spelling": False, "min_count": 1}}
    if not tagging:
        keys["decoder"] = f"embedding({size.units}) → lstm({size.units}) → attention → dense"
    layers = f"embedding({size.units}) → bilstm({size.units}) → dense"
    recipe = bench.recipe(row, task, data, layers, keys, epochs=2, batch_size=size.batch)
    options = {} if tagging else {"beam": 1}

    def once() -> Figures:
        run, inputs = seqkit.load(bench.train(recipe)[0]), table.drop("target")
        written = run.predict(inputs, **options)["prediction"].str.split(" ").list.len().to_list()
        ours = {
            "train": pl.read_csv(run.path / "history.csv")["seconds"][-1],
            "predict": seconds(lambda: run.predict(inputs, **options)),
        }
        case = {"task": task, "pairs": str(peers_file), "units": size.units, "batch": size.batch}
        theirs = bench.torch("torch_tasks.py", json.dumps(case | {"lengths": written[: size.sentences]}))
        sides = {"seqkit": ours, "PyTorch": theirs}
        return {(f"{row}-{work}", side, "s"): sides[side][work] for side in sides for work in ours}

    return once


TEXT_TASKS = {
    f"{task}-{name}": partial(text_task, task, name) for task in ("tagging", "translation") for name in SIZES
}
