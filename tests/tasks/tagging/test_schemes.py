"""Files of BMES and related tags: found by their content, and read as entities."""

import numpy as np
import pytest

from seqkit.recipe.loading import load_recipe
from seqkit.tasks.tagging.entities import follows_scheme
from seqkit.workflows.init import init
from seqkit.workflows.train.prepare import prepare

pytestmark = pytest.mark.filterwarnings("ignore::seqkit.SeqkitWarning")


@pytest.mark.parametrize(
    ("name", "separator"), [("d.bmes", " "), ("d.txt", "\t"), ("d.tsv", "\t"), ("d", " ")]
)
@pytest.mark.parametrize(
    "tags", ["B-ORG M-ORG E-ORG O S-PER", "B_ORG M_ORG E_ORG O W_PER", "B M E S S", "b m e s s"]
)
def test_init_finds_tagging_and_the_tags_mark_entities(tmp_path, name, separator, tags):
    sentences = [zip("山林大学" + chr(0x4E00 + at), tags.split(), strict=True) for at in range(30)]
    text = "\n\n".join("\n".join(map(separator.join, sentence)) for sentence in sentences)
    (tmp_path / name).write_text(text, encoding="utf-8")
    init(tmp_path / name, None, None, None, tmp_path / "r.yaml")
    task = prepare(load_recipe(tmp_path / "r.yaml").recipe).task
    assert (task.name, task.entities, task.labels) == ("tagging", True, sorted(set(tags.split())))


def test_short_verses_are_not_taken_for_conll(tmp_path):
    (tmp_path / "poem.txt").write_text("".join(f"slow rain{at}\nfalls here{at}\n\n" for at in range(200)))
    assert "text-generation" in init(tmp_path / "poem.txt", None, None, None, None).text


def test_bare_letters_in_any_order_are_plain_classes():
    codes = np.random.default_rng(0).integers(4, size=200)
    assert not follows_scheme(list("BEMS"), codes, np.arange(200) % 20 == 0)
