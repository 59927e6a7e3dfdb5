"""Transcribing a folder of speech, decoding included, beside the time that it takes to play."""

from functools import partial

import av
from workloads import HERE, Bench, Workload, seconds

import seqkit

DATA = HERE.parent / "data"


def transcribing(count: int, bench: Bench) -> Workload:
    recipe = bench.recipe(
        f"speech-{count}",
        "transcription",
        {"train": str(DATA / "speech.csv"), "target": "text"},
        None,
        epochs=1,
    )
    run, clips = seqkit.load(bench.train(recipe)[0]), sorted((DATA / "speech").iterdir())
    (folder := bench.scratch / f"clips-{count}").mkdir()
    lasts, played = {}, 0.0
    for number in range(count):
        clip = clips[number % len(clips)]
        (folder / f"{number}{clip.suffix}").write_bytes(clip.read_bytes())
        if clip not in lasts:
            with av.open(clip) as sound:
                lasts[clip] = sound.duration / av.time_base
        played += lasts[clip]
    run.predict(clips[0])
    row = f"transcribe-{count}"
    return lambda: {(row, "seqkit", "s"): seconds(lambda: run.predict(folder)), (row, "Playing", "s"): played}


MEDIA_WORKLOADS = {f"transcribe-{count}": partial(transcribing, count) for count in (10, 10_000)}
