import pytest

from seqkit.formats.encodings import WESTERN, guessed


@pytest.mark.parametrize(
    "cell",
    ["Köln, groß", "crème brûlée", "t °C, m³", "¿Señor? £5", "São Paulo, ação", "it’s “so”", "rød, blå"],
)
def test_a_western_table_is_not_garbled(cell):
    assert guessed((f"a;b\n1;{cell}\n" * 20).encode("cp1252")) == WESTERN


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [
        ("cp1251", "да, завод"),
        ("cp1250", "mały pokój"),
        ("cp1250", "příliš žluťoučký"),
        ("cp1254", "ışık güzel"),
        ("gbk", "这部电影很好看"),
        ("utf-16", "café"),
    ],
)
def test_other_scripts_are_not_taken_for_western(encoding, cell):
    assert guessed((f"a;b\n1;{cell}\n" * 20).encode(encoding)) != WESTERN
