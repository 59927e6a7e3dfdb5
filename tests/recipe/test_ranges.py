import pytest

from seqkit.errors import UserError
from seqkit.recipe.loading import load_recipe
from seqkit.recipe.ranges import Range


@pytest.fixture
def recipe(tmp_path):
    def write(lines):
        (path := tmp_path / "r.yaml").write_text(
            f"task: regression\ndata:\n  train: 1..2\n{lines}\n", "utf-8"
        )
        return path

    return write


def test_a_recipe_with_ranges_stands_at_their_middle(recipe):
    lines = "layers: lstm(16..256) → dropout(0.1 .. 0.5) → dense\ntrain:\n  learning_rate: 1e-4..1e-2"
    written = load_recipe(recipe(lines), ["train.weight_decay=0..1"], with_ranges=True)
    assert written.ranges == {
        "layers.1.units": Range(16, 256, whole=True, log=True),
        "layers.2.rate": Range(0.1, 0.5, whole=False, log=False),
        "train.learning_rate": Range(1e-4, 1e-2, whole=False, log=True),
        "train.weight_decay": Range(0, 1, whole=False, log=False),
    }
    assert written.recipe.layers == "lstm(64) → dropout(0.3) → dense"
    assert (written.recipe.train.learning_rate, written.recipe.train.weight_decay) == (1e-3, 0.5)


@pytest.mark.parametrize("command", ["train", "check"])
@pytest.mark.parametrize("line", ["layers: lstm(8..32) → dense", "train.batch_size: 8..32"])
def test_other_commands_point_to_tune(cli, recipe, command, line):
    outcome = cli(command, recipe(line))
    assert outcome.status == 2
    assert "line 4" in outcome.err
    assert '"8..32" is a range. Search it with `seqkit tune`' in outcome.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("  window: 8..32", "data.window: this key cannot be a range, since `seqkit tune` prepares the data"),
        ("  validation: 0.1..0.2", "cannot be a range"),
        ("train.seed: 1..5", "cannot be a range"),
        ("train.learning_rate: 0..1", "must be above 0"),
        ("train.batch_size: 8..32.5", "expected a whole number"),
        ("train.epochs: 9..3", "train.epochs: a range goes from a lower number to a higher"),
        ("layers: lstm(32..8)", "from a lower number to a higher"),
        ("layers: mlstm(8..512)", 'from 1 to 256, not "512"'),
        ("layers: dropout(0..1)", "below 1"),
        ("layers: lstm(8, activation=1..2)", "activation of lstm cannot be"),
        ("decoder: lstm(8..)", 'from 1 to 8,192, not "8.."'),
    ],
)
def test_a_bad_range_is_refused_at_its_line(recipe, line, words):
    with pytest.raises(UserError) as refused:
        load_recipe(recipe(line), with_ranges=True)
    assert words in str(refused.value)
    assert refused.value.line == 4
