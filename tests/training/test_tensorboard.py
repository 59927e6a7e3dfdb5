import pytest
import tensorflow as tf


def scalars(folder):
    found = {}
    for file in folder.glob("**/tensorboard/events.out.tfevents.*"):
        for record in tf.data.TFRecordDataset(str(file)):
            event = tf.compat.v1.Event.FromString(record.numpy())
            for value in event.summary.value:
                assert value.metadata.plugin_data.plugin_name == "scalars"
                found.setdefault(value.tag, {})[event.step] = float(tf.make_ndarray(value.tensor))
    return found


def test_logs_grow_during_training_and_end_with_the_scores(toy, train, tmp_path):
    settings = {"epochs": 2, "last_fit": 0, "tensorboard": True}
    recipe, so_far = toy("regression").keys() | {"layers": "rnn(2)", "train": settings}, []
    run = train(
        recipe, tmp_path / "run", on_epoch=lambda _: so_far.append([*scalars(tmp_path)["loss/train"]])
    )
    assert so_far == [[1], [1, 2]]
    logged, result = scalars(run.path), run.evaluate()
    columns = {
        "loss/train": "loss",
        "loss/validation": "validation_loss",
        "schedule/learning_rate": "learning_rate",
    }
    for tag, column in columns.items():
        assert logged[tag] == pytest.approx(dict(run.history.select("epoch", column).rows()))
    assert logged["test/rmse"] == {2: pytest.approx(result["metrics"]["rmse"])}
    assert logged["baseline/rmse"] == {2: pytest.approx(result["baseline"]["metrics"]["rmse"])}


def test_there_are_no_logs_unless_they_are_asked_for(trained):
    assert not (trained("regression")[0].path / "tensorboard").exists()
