import numpy as np

from seqkit.network.forecaster.model import forecast_loss
from seqkit.pretrained.forecaster.batches import pretraining_batch
from seqkit.training import pretrain
from seqkit.training.fused import recur_fastest


def held_out_loss(forecaster):
    batch = pretraining_batch(seed=9, number=0)
    forecast = forecaster(batch.values, batch.observed, batch.plan, recur_fastest)
    return float(np.mean(forecast_loss(forecast, batch.targets) * batch.scored))


def test_pretraining_learns_and_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(pretrain, "CHECKPOINT_STEPS", 4)
    monkeypatch.setattr(pretrain, "WARM_UP_STEPS", 1)
    whole = pretrain.Pretraining(0, 8, tmp_path / "whole.npz")
    untrained, steps = held_out_loss(whole.forecaster), whole.run()
    assert next(steps)[0] == 4
    (tmp_path / "stopped.npz").write_bytes((tmp_path / "whole.npz").read_bytes())
    resumed = pretrain.Pretraining(0, 8, tmp_path / "stopped.npz")
    assert list(resumed.run()) == list(steps)
    assert held_out_loss(resumed.forecaster) == held_out_loss(whole.forecaster) < untrained
