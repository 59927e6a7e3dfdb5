import pytest

from seqkit.errors import UserError
from seqkit.notes import collect_notes
from seqkit.recipe.notation import parse_chain

SCRIPT = """
inputSize = size(XTrain{1}, 1);
numHiddenUnits = 100;  % it's enough (input -> hidden
%{
numHiddenUnits = 5;
%}
layers = [ ...
    sequenceInputLayer(inputSize)
    lstmLayer(numHiddenUnits, ... the memory
        'OutputMode','last')
    dropoutLayer(0.2, "Name", "20% (drop")
    fullyConnectedLayer(numClasses)
    softmaxLayer
    classificationLayer];
"""


@pytest.mark.parametrize(
    "text",
    [
        SCRIPT,
        '[sequenceInputLayer(12);lstmLayer(100,OutputMode="last"); dropoutLayer(.2); fullyConnectedLayer(9)]',
        "[sequenceInputLayer(n), lstmLayer(100) dropoutLayer(0.2), fullyConnectedLayer(1) regressionLayer];",
        "lstmLayer(100)\ndropoutLayer(0.2)\nfullyConnectedLayer(numel(categories(Y)))",
    ],
)
def test_a_paste_builds_the_same_chain_as_the_notation(text):
    assert parse_chain(text) == parse_chain("lstm(100) → dropout(0.2) → dense")


def test_hidden_layers_keep_their_sizes_and_activations():
    paste = """[bilstmLayer(8) gruLayer(4, StateActivationFunction="relu") fullyConnectedLayer(50) reluLayer
        dropoutLayer('Name','d') fullyConnectedLayer(7) fullyConnectedLayer(3)]"""
    expected = "bilstm(8) → gru(4, relu) → dense(50, relu) → dropout(0.5) → dense(7) → dense"
    assert parse_chain(paste) == parse_chain(expected)


def test_pasted_training_options_are_not_ignored_silently():
    with collect_notes() as notes:
        parse_chain(SCRIPT + "options = trainingOptions('adam', ...\n 'MaxEpochs', 70);")
    assert len(notes) == 1
    assert '"options" is not used' in notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[lstmLayer(numHiddenUnits)]", '"numHiddenUnits"'),
        ("n = 2 * 50;\n[lstmLayer(n)]", '"n"'),
        ("[lstmLayer(8) batchNormalizationLayer]", '"batchNormalizationLayer"'),
        ("[lsmtLayer(8)]", 'Did you mean "lstmLayer"?'),
        ("[lstmLayer(8, 'BiasInitializer', 'ones')]", '"BiasInitializer"'),
        ("[lstmLayer(8, GateActivationFunction='hard-sigmoid')]", '"hard-sigmoid"'),
        ("[lstmLayer(8, 'OutputMode')]", "no pair"),
        ("[lstmLayer(8, 'OutputMode', 'last') lstmLayer(8)]", "leaves no steps"),
        ("[lstmLayer(8) reluLayer fullyConnectedLayer(2)]", "directly after"),
        ("[lstmLayer(8) fullyConnectedLayer(2) tanhLayer]", "which is the output"),
        ("[lstmLayer(8) softmaxLayer fullyConnectedLayer(2)]", "at the end"),
        ("a = [lstmLayer(8)];\nb = [gruLayer(8)];", "one array"),
        ("a = [lstmLayer(8)];\na(1).NumHiddenUnits = 5;", "one array"),
    ],
)
def test_whatever_would_change_the_network_is_refused_by_name(text, message):
    with pytest.raises(UserError) as caught:
        parse_chain(text)
    assert message in caught.value.problem


def test_a_refusal_counts_continued_and_commented_lines():
    with pytest.raises(UserError) as caught:
        parse_chain(SCRIPT.replace("dropoutLayer(0.2", "dropoutLayer(2"))
    assert caught.value.line == 11
