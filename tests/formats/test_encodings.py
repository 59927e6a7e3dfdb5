import pytest

from seqkit.formats.file import File
from seqkit.notes import collecting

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
    with collecting() as notes:
        assert File("a.csv", text.encode(encoding)).text() == text
    assert "data.encoding" in notes[0]
