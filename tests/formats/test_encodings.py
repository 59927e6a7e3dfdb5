import pytest

from seqkit.errors import UserError
from seqkit.formats.file import File
from seqkit.formats.found import FoundDialect
from seqkit.notes import collect_notes

WESTERN = ["Köln, groß", "crème brûlée", "t °C", "¿Señor? £5", "São Paulo, ação", "it’s “so”", "rød, blå"]
OTHERS = [
    ("cp1251", "отличный фильм"),
    ("cp1250", "příliš žluťoučký"),
    ("cp1250", "mały pokój"),
    ("cp1254", "ışık güzel"),
    ("gbk", "这部电影很好看"),
    ("shift_jis", "東京の売上"),
    ("utf-16", "café"),
]


@pytest.mark.parametrize(("encoding", "cell"), [*(("cp1252", cell) for cell in WESTERN), *OTHERS])
def test_a_table_with_little_text_is_not_garbled(encoding, cell):
    text = f"a;b\n1;{cell}\n" * 20
    with collect_notes() as notes:
        assert File("a.csv", text.encode(encoding)).text() == text
    assert "data.encoding" in notes[0]


FRENCH = "text\nle film est génial\nle film est raté\n".encode()


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (FRENCH + "cher à 5 euros\n".encode("cp1252"), 4),
        (FRENCH + "à côté, l'été\n".encode("cp1252"), 4),
        (b"text\nit\x92s first\n" + "отличный фильм\n".encode() * 50, 2),
        ("text\n这部电影\n很好看".encode()[:-1], 3),
    ],
    ids=["one byte", "one line", "before the rest", "cut short"],
)
@pytest.mark.parametrize("trained", [None, FoundDialect(encoding="cp1252")])
def test_a_stray_byte_in_utf8_is_refused_with_its_line(data, line, trained):
    with pytest.raises(UserError, match=rf"line {line}: .*data\.encoding"):
        File("a.csv", data, trained=trained).text()


def test_a_replacement_character_is_utf8_like_any_other():
    assert File("a.csv", "caf\ufffd".encode()).text() == "caf\ufffd"
