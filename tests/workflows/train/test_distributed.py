"""Several devices and several workers. Each needs a new process, since TensorFlow fixes its devices."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import yaml

import seqkit
from seqkit.training.distribute.cluster import read_cluster

ON_TWO_DEVICES = """
import sys
import tensorflow as tf
import seqkit

[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
for recipe in sys.argv[1:]:
    seqkit.train(recipe)
"""
# Without dropout, whose draws differ by device, only rounding parts several devices from one.
PLAIN = {"layers": "lstm(8) → dense", "adapter": {"augment": False}}
CHANGES = {
    "regression": {"train": {"epochs": 3, "batch_size": 1, "epoch_size": 20}},  # a device with no row
    "tagging": {"train": {"epochs": 2, "batch_size": 7}},  # unequal numbers of targets
    "text-generation": {"train": {"epochs": 2, "batch_size": 5}, "head": {"carry_state": True}},
}


def changed(problem, **changes):
    keys = yaml.safe_load(problem.recipe.read_text(encoding="utf-8"))
    problem.recipe.write_text(yaml.safe_dump(keys | changes))
    return problem.recipe


def losses(run):
    return run.history.select("loss", "validation_loss").to_numpy()


def test_two_devices_take_the_steps_of_one(toy, train, tmp_path):
    recipes = [changed(toy(name), **PLAIN, **changes) for name, changes in CHANGES.items()]
    done = subprocess.run([sys.executable, "-c", ON_TWO_DEVICES, *recipes], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for recipe in recipes:
        two, one = seqkit.load(recipe), train(recipe)
        assert json.loads((two.path / "run.json").read_bytes())["training"]["devices"] == 2
        np.testing.assert_allclose(losses(two), losses(one), rtol=1e-3)
        assert two.evaluate()["metrics"] == pytest.approx(one.evaluate()["metrics"], rel=1e-3)


@pytest.fixture
def workers(tmp_path):
    """Starts `seqkit train` on two workers on loopback, each in a folder of its own."""

    def start(*arguments, second=()):
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            cluster = {"worker": [f"127.0.0.1:{free.getsockname()[1]}" for free in (one, other)]}
        started = []
        for index, own in enumerate([(), second]):
            (folder := tmp_path / f"worker-{index}").mkdir(exist_ok=True)
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            process = subprocess.Popen(
                [sys.executable, "-m", "seqkit", "train", *arguments, *own],
                cwd=folder,
                env=os.environ | {"TF_CONFIG": config, "OMP_NUM_THREADS": "1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            started.append(processes.enter_context(process))
            processes.callback(process.kill)
        return started

    with ExitStack() as processes:
        yield start


def finish(processes):
    return [(*process.communicate(timeout=300), process.returncode) for process in processes]


def test_two_workers_reach_one_workers_score_and_only_the_chief_writes(toy, train, workers, tmp_path):
    recipe = changed(toy("regression"), **PLAIN)
    (scores, said, status), (nothing, _, other_status) = finish(workers(recipe, "--out", "run", "--json"))
    assert (status, other_status, nothing) == (0, 0, ""), said
    assert json.loads(scores)["metrics"] == pytest.approx(train(recipe).evaluate()["metrics"], rel=1e-3)
    assert [path.name for path in tmp_path.glob("worker-*/*")] == ["run"]
    assert seqkit.load(tmp_path / "worker-0" / "run").evaluate()["metrics"] == json.loads(scores)["metrics"]


def test_after_a_worker_is_killed_both_resume_to_the_same_weights(toy, workers, tmp_path):
    settings = "--set", "train.epochs=40", "--set", "train.last_fit=0.1", "--set", "data.test=30"
    arguments = toy("regression").recipe, *settings, "--out"
    chief, other = workers(*arguments, "resumed")
    assert any(line.startswith("epoch 2/") for line in chief.stderr)
    other.kill()
    [(_, said, status)] = finish([chief])
    assert status == 1 and "another machine" in said and "--resume" in said and "Traceback" not in said

    for _, said, status in finish(workers(*arguments, "resumed", "--resume")):
        assert status == 0 and "epoch 2/" not in said and "epoch 40/" in said, said
    finish(workers(*arguments, "unbroken"))
    resumed, unbroken = (tmp_path / "worker-0" / name / "model.onnx" for name in ("resumed", "unbroken"))
    assert resumed.read_bytes() == unbroken.read_bytes()


def test_workers_with_different_recipes_both_refuse(toy, workers):
    outcomes = finish(workers(toy("regression").recipe, second=("--set", "train.seed=5")))
    assert [status for *_, status in outcomes] == [2, 2]
    assert "train.seed" in outcomes[1][1]


@pytest.mark.parametrize(
    ("cluster", "task", "is_chief"),
    [
        ({"worker": ["a:1", "b:1"]}, ("worker", 0), True),
        ({"worker": ["a:1", "b:1"]}, ("worker", 1), False),
        ({"chief": ["a:1"], "worker": ["b:1"]}, ("chief", 0), True),
        ({"chief": ["a:1"], "worker": ["b:1"]}, ("worker", 0), False),
    ],
)
def test_the_chief_is_the_one_so_named_or_else_the_first_worker(monkeypatch, cluster, task, is_chief):
    monkeypatch.setenv(
        "TF_CONFIG", json.dumps({"cluster": cluster, "task": {"type": task[0], "index": task[1]}})
    )
    assert read_cluster().is_chief == is_chief


@pytest.mark.parametrize(
    "config",
    [
        "{'cluster': 1",
        '{"cluster": {"ps": ["a:1"], "worker": ["b:1"]}, "task": {"type": "worker", "index": 0}}',
        '{"cluster": {"worker": ["a:1", "b:1"]}}',
        '{"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 2}}',
    ],
)
def test_a_wrong_tf_config_is_refused_with_an_example(monkeypatch, config):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(seqkit.UserError, match=r'TF_CONFIG: .*"index": 0'):
        read_cluster()
