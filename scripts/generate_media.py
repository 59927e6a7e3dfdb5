"""Write the speech and the line images in data/. It needs the media extra, and `apt install espeak-ng`."""

import csv
import io
import subprocess
import textwrap
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

DATA = Path(__file__).resolve().parents[1] / "data"
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
VOICES = [f"en-us+{variant}" for variant in ("m1", "m3", "m5", "f1", "f2", "f4")]


def speak(text: str, path: Path, random: np.random.Generator) -> None:
    manner = ["-v", random.choice(VOICES), "-s", random.integers(170, 220), "-p", random.integers(35, 65)]
    sound = subprocess.check_output(["espeak-ng", "--stdout", "-z", *map(str, manner), text])
    with av.open(io.BytesIO(sound)) as source, av.open(path, "w", options={"fflags": "+bitexact"}) as clip:
        stream = clip.add_stream("libopus", rate=16_000, layout="mono", bit_rate=12_000)
        for frame in source.decode(audio=0):
            frame.pts = None
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode(None))


def draw(text: str, path: Path, random: np.random.Generator) -> None:
    font = ImageFont.load_default(int(random.integers(20, 30)))
    page = Image.new("L", (int(font.getlength(text)) + 16, 48), 255)
    ImageDraw.Draw(page).text((8, 8), text, 0, font)
    page = page.rotate(random.normal(0, 0.3), Image.Resampling.BILINEAR, fillcolor=255)
    darkness = random.integers(110, 200)  # of the scanner
    page.point(lambda shade: 255 * (shade > darkness)).convert("1").save(path, optimize=True)


def write(name: str, ending: str, texts: list[str], make) -> None:
    (DATA / name).mkdir(exist_ok=True)
    random, rows = (
        np.random.default_rng(0),
        [(f"{name}/{at:03}{ending}", text) for at, text in enumerate(texts)],
    )
    for file, text in rows:
        make(text, DATA / file, random)
    with (DATA / f"{name}.csv").open("w", newline="", encoding="utf-8") as table:
        csv.writer(table, lineterminator="\n").writerows([("file", "text"), *rows])


if __name__ == "__main__":
    random = np.random.default_rng(0)
    write(
        "speech", ".ogg", [" ".join(random.choice(DIGITS, random.integers(2, 6))) for _ in range(160)], speak
    )
    lines = textwrap.wrap((DATA / "gospels.txt").read_text(encoding="utf-8"), 36)
    write("lines", ".png", random.choice(lines, 200, replace=False).tolist(), draw)
