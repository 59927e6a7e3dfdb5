import pytest

from seqkit.errors import UserError
from seqkit.recipe.notation import format_chain, parse_chain


def test_the_cells_are_written_as_they_were_read():
    chain = "lstm(8, peephole=true) → bilstm(8, peephole=true) → slstm(8, dropout=0.1) → mlstm(256)"
    assert format_chain(parse_chain(chain)) == chain


@pytest.mark.parametrize(
    ("chain", "refusal"),
    [
        ("gru(8, peephole=true)", "gru has no argument"),
        ("rnn(8, peephole=true)", "rnn has no argument"),
        ("lstm(8, peephole=yes)", "must be true or false"),
        ("slstm(8, activation=relu)", "slstm has no argument"),
        ("mlstm(257)", "from 1 to 256"),
    ],
)
def test_a_cell_refuses_what_it_cannot_do(chain, refusal):
    with pytest.raises(UserError, match=refusal):
        parse_chain(chain)
