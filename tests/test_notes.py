import pytest

from seqkit.notes import SeqkitWarning, collect_notes, hold_notes, note


def test_a_held_note_is_shown_only_once_it_is_emitted():
    with collect_notes() as shown:
        with hold_notes() as held:
            note("filled 2 cells.", "a.csv", "filled")
            note("dropped a row.")
        assert shown == []
        held[0].emit()
    assert shown == ["a.csv: filled 2 cells."]
    with pytest.warns(SeqkitWarning, match="^dropped a row.$"):
        held[1].emit()


def test_a_repeat_is_known_by_its_kind_and_column_and_not_by_its_wording():
    with hold_notes() as held:
        note("filled one cell.", "a.csv", "filled", column="s1")
        note("filled 20 cells.", "a.csv", "filled", column="s1")
        note("filled one cell.", "a.csv", "filled", column="s2")
    first, again, other = (one.topic for one in held)
    assert first == again != other
