from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqkit.errors import UserError
from seqkit.recipe import layers as declared
from seqkit.recipe.layers import LAYERS, Conv, Dense, Dropout, Gru, Lstm, Rnn
from seqkit.recipe.notation import format_chain, parse_chain

sizes, steps = st.integers(1, 8192), st.integers(1, 1024)
rates = st.floats(0, 1, exclude_max=True)
activations = st.sampled_from(["linear", "relu", "tanh", "sigmoid", "gelu"])
any_layer = st.one_of(
    *(
        st.builds(layer, sizes, st.sampled_from(["tanh", "relu", "sigmoid"]), rates, rates)
        for layer in LAYERS.values()
        if issubclass(layer, declared.ClassicRecurrent)
    ),
    st.builds(Lstm, sizes, peephole=st.booleans()),
    st.builds(declared.SLstm, sizes, rates),
    st.builds(declared.MLstm, st.integers(1, 256), rates),
    st.builds(declared.Embedding, sizes),
    st.builds(Conv, sizes, steps, activations),
    st.builds(declared.Patch, steps),
    st.builds(declared.Pool, st.sampled_from(["last", "mean", "max"])),
    st.builds(Dropout, rates),
    st.builds(Dense, sizes, activations),
    st.sampled_from([Dense(), declared.LayerNorm()]),
)
FRAGMENTS = [*LAYERS, *"()[]{},;='\"%#→ \n", "->", "...", "8", "0.5", "1e999", "relu", "units", "n", "%{\n"]
FRAGMENTS += ["lstmLayer", "dropoutLayer", "fullyConnectedLayer", "reluLayer", "'Name'", "(8)", "(n)"]


@pytest.mark.parametrize(
    "text",
    [
        "lstm(100) → dropout(0.2) → dense",
        "LSTM(100)->Dropout(.2)->Dense()",
        "lstm(units=100)  # the memory\ndropout(rate = 2e-1)\n\ndense\n",
        "lstm(100,\n activation='TANH') ->\n dropout(0.2)\n -> dense",
    ],
)
def test_every_spelling_gives_the_same_chain(text):
    assert parse_chain(text) == [Lstm(100), Dropout(0.2), Dense()]


def test_defaults_are_left_out_except_a_width_and_a_pooling():
    chain = parse_chain("conv(64) → gru(8, tanh, dropout=0.1) → pool → layernorm → dense(4, relu) → dense")
    expected = "conv(64, 3) → gru(8, dropout=0.1) → pool(last) → layernorm → dense(4, relu) → dense"
    assert format_chain(chain) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lsmt(8)", 'unknown layer "lsmt". Did you mean "lstm"?'),
        ("lstm", "needs its units"),
        ("lstm(0)", "from 1 to 8,192"),
        ("lstm(8193)", "from 1 to 8,192"),
        ("lstm(1.5)", "whole number"),
        ("conv(8, 1025)", "from 1 to 1,024"),
        ("dropout(20)", "below 1"),
        ("lstm(8, activation=gelu)", 'cannot be "gelu"'),
        ("lstm(8, dropuot=0.1)", 'Did you mean "dropout"?'),
        ("lstm(8, units=9)", "given twice"),
        ("lstm(dropout=0.1, 8)", "before the named"),
        ("patch(1, 2)", "at most 1 argument"),
        ("dropout(0.1, 0.2)", "must be true or false"),
        ("lstm(true)", "must be a whole number"),
        ("layernorm(3)", "no arguments"),
        ("dense(3, softmax)", "bare `dense`"),
        ("dense → softmax", "bare `dense`"),
        ("dense(activation=relu)", "is the output"),
        ("lstm(8) dropout(0.1)", "Join layers with"),
        ("lstm(8 → dense", 'lacks a closing ")"'),
        (" ", "no layers"),
        ("layernorm → " * 65, "at most 64"),
        ("(" * 100_000, "characters long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_chain_is_refused_with_help(text, message):
    with pytest.raises(UserError) as caught:
        parse_chain(text)
    assert message in caught.value.problem
    assert caught.value.key == "layers"


def test_a_layer_says_why_it_cannot_use_cudnn():
    assert Lstm(8, dropout=0.5).why_not_cudnn() is None
    assert "relu" in Gru(8, "relu").why_not_cudnn()
    assert "recurrent dropout" in Lstm(8, recurrent_dropout=0.1).why_not_cudnn()
    assert "rnn" in Rnn(8).why_not_cudnn()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(any_layer, min_size=1, max_size=6))
def test_a_written_chain_reads_back_the_same(chain):
    assert parse_chain(format_chain(chain)) == chain


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_any_text_gives_a_chain_or_a_refusal(text):
    with suppress(UserError):
        assert parse_chain(text)
