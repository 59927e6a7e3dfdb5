import pytest

import seqkit
from seqkit.runs.graph import OnnxGraph

VERSE = "the quick fox naps, 狐は眠る, лиса спит.\n"


@pytest.fixture
def write(trained):
    return lambda name="text-generation", **options: trained(name)[0].predict(**options)["text"].to_list()


@pytest.mark.parametrize(
    "options", [{"temperature": 0}, {"temperature": 50, "top_k": 1}, {"temperature": 50, "top_p": 0.01}]
)
def test_the_likeliest_text_is_the_one_that_was_learned(options, write):
    assert write(prompt="the qu", length=2 * len(VERSE) - 6, **options) == [2 * VERSE]


def test_a_seed_repeats_and_samples_differ(write):
    options = {"length": 30, "temperature": 5, "samples": 3}
    texts = write(seed=1, **options)
    assert texts == write(seed=1, **options)
    assert len({*texts, *write(seed=2, **options), *write(**options), *write(**options)}) == 12


def test_no_prompt_is_needed_and_only_known_characters_are_written(write):
    texts = write(length=20, temperature=100, samples=300)
    assert [len(text) for text in texts] == [20] * 300
    assert set("".join(texts)) == set(VERSE)


def test_each_step_reads_one_token(write, monkeypatch):
    steps, call = [], OnnxGraph.__call__

    def counting(graph, feed):
        steps.append(feed["inputs"].shape[1])
        return call(graph, feed)

    monkeypatch.setattr(OnnxGraph, "__call__", counting)
    write(prompt="the quick", length=50)
    assert steps[0] == 9
    assert steps[1:] in ([1] * 49, [1] * 50)


def test_a_long_prompt_is_continued_where_it_ends(write):
    assert write(prompt=VERSE * 14, length=9, temperature=0) == [VERSE * 14 + "the quick"]


def test_words_are_written_with_spaces_and_length_counts_them(write):
    assert write("sayings", prompt="dogs", length=1, temperature=0) == ["dogs bark"]


def test_each_sample_is_one_whole_line(write):
    lines = write("sayings", samples=40, seed=0, temperature=0.3)
    assert {line[:9] for line in lines} == {"cats purr", "dogs bark"}
    assert all("\n" not in line and len(line.split()) < 6 for line in lines)


def test_generated_text_is_printed_plainly(trained, cli):
    run, _ = trained("text-generation")
    outcome = cli("predict", run.path, "--prompt", "the quick fox", "--length", 11, "--temperature", 0)
    assert (outcome.out, outcome.err) == ("the quick fox naps, 狐は眠る\n", "")


def test_sampling_options_are_refused_where_they_mean_nothing(trained):
    with pytest.raises(seqkit.UserError, match="--top-k has no meaning for forecasting"):
        trained("forecasting")[0].predict(top_k=3)
