import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from seqkit.errors import UserError
from seqkit.media.images import columns, image_size, photograph


def line(text="Quietly jumping."):
    image = Image.new("L", (340, 64), 255)
    ImageDraw.Draw(image).text((10, 6), text, 0, ImageFont.load_default(40))
    return image


def on_nothing(shade):
    return lambda image: Image.merge("LA", [Image.new("L", image.size, shade), ImageOps.invert(image)])


def specked(image):
    image = ImageOps.expand(image, 80, 255)
    for x, y in ((3, 3), (480, 100), (200, 200)):
        image.paste(0, (x, y, x + 3, y + 3))
    return image


def grainy(image):
    grain = np.random.default_rng(0).normal(0, 4, (image.height, image.width))
    return Image.fromarray((np.asarray(image) * 0.6 + 50 + grain).astype(np.uint8))


LOOKS = {
    "colour.bmp": lambda image: ImageOps.colorize(image, "navy", "wheat"),
    "palette.png": lambda image: image.convert("RGB").quantize(64),
    "one-bit.tif": lambda image: image.convert("1", dither=Image.Dither.NONE),
    "deep.png": lambda image: Image.fromarray(np.asarray(image, np.uint16) * 200 + 5000),
    "faint.png": lambda image: image.point(lambda shade: 150 + shade // 6),
    "negative.webp": ImageOps.invert,
    "cmyk.jpg": lambda image: image.convert("CMYK"),
    "dark-ink.png": on_nothing(0),
    "light-ink.png": on_nothing(255),
    "cut-out.png": lambda image: ImageOps.expand(image.convert("RGBA"), 90, (0, 0, 0, 0)),
    "specked.png": specked,
    "grainy.png": grainy,
}


def saved(image, path, **options):
    image.save(path, **options)
    return path


@pytest.mark.parametrize("name", LOOKS)
def test_a_line_reads_the_same_however_it_looks(tmp_path, name):
    plain = columns(saved(line(), tmp_path / "plain.png"), 32)
    other = columns(saved(LOOKS[name](line()), tmp_path / name), 32)
    assert abs(len(other) - len(plain)) <= 8
    stretched = np.asarray(Image.fromarray(other).resize(plain.shape[::-1]))
    assert np.abs(stretched - plain).mean() < 0.06


def test_columns_run_from_left_to_right_and_keep_the_dots(tmp_path):
    image = Image.new("L", (200, 100), 230)
    image.paste(40, (50, 30, 54, 62))
    image.paste(40, (70, 58, 74, 62))
    found = columns(saved(image, tmp_path / "a.png"), 96) > 0.5
    (bar, dot), stroke = np.array_split(found, 2), np.flatnonzero(found.any(axis=0))
    assert bar.sum() == pytest.approx(8 * dot.sum(), rel=0.3)
    assert np.flatnonzero(dot.any(axis=0))[-1] == stroke[-1] > 48 > stroke[0]


def test_blank_paper_has_no_ink(tmp_path):
    assert not columns(saved(grainy(line("")), tmp_path / "a.png"), 32).any()


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "webp"])
def test_exif_turns_a_picture_upright(tmp_path, extension):
    exif = Image.Exif()
    exif[274] = 6
    path = saved(line().rotate(90, expand=True), tmp_path / f"a.{extension}", exif=exif)
    expected = np.asarray(line().resize((56, 56)), float)[..., None]
    assert image_size(path) == (340, 64)
    assert np.abs(photograph(path, 56) - expected).mean() < 3


def test_a_photograph_keeps_its_colours_on_white(tmp_path):
    image = Image.new("RGBA", (90, 30))
    image.paste((200, 30, 10, 255), (0, 0, 45, 30))
    pixels = photograph(saved(image, tmp_path / "a.png"), 28)
    assert pixels.shape == (28, 28, 3) and pixels.dtype == np.uint8
    assert pixels[0, [0, -1]].tolist() == [[200, 30, 10], [255, 255, 255]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("size", "words"), [((10_000, 10_000), "Scale it down"), ((9000, 2), "shorter lines")]
)
def test_an_absurd_picture_is_refused_by_its_header(tmp_path, size, words):
    data = bytearray(saved(line(), tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", *size)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(UserError, match=words):
        columns(tmp_path / "a.png", 32)


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "bmp", "webp"])
@pytest.mark.parametrize("share", [0, 0.005, 0.7])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cut_file_is_named(tmp_path, extension, share):
    path = saved(line(), tmp_path / f"a.{extension}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    for read in (columns, photograph):
        with pytest.raises(UserError) as raised:
            read(path, 28)
        assert raised.value.file == str(path)


def test_other_formats_and_missing_files_are_refused(tmp_path):
    with pytest.raises(UserError, match="is not a PNG"):
        image_size(saved(line(), tmp_path / "a.png", format="GIF"))
    with pytest.raises(UserError, match="no such file"):
        image_size(tmp_path / "b.png")


def test_a_lone_dash_does_not_fill_the_height(tmp_path):
    image = Image.new("L", (100, 60), 255)
    image.paste(0, (20, 30, 60, 34))
    ink = columns(saved(image, tmp_path / "a.png"), 32)
    assert ink[len(ink) // 2, [0, 8, 16, 24, 31]].tolist() == [0, 0, 1, 0, 0]
