"""The devices, on this machine and on others, that train one network together."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import current_thread, main_thread
from typing import Any

import numpy as np
import tensorflow as tf

from seqkit.network.padding import Tensor
from seqkit.training.distribute.cluster import read_cluster

LOST = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError)


class Team:
    """One device alone."""

    size = 1

    def __init__(self) -> None:
        self.devices: dict[int, str] = {0: ""}  # this machine's, by their rank among all

    def run(self, work: Callable[[int], Tensor]) -> Tensor:
        """Calls `work` on each device with its rank. All must give the same."""
        return work(0)

    def sum(self, tensors: list[Tensor]) -> list[Tensor]:
        """Inside `run`: each tensor's sum over all devices."""
        return tensors

    def chiefs(self, value: float) -> float:
        """The chief's value, on every machine. All must call this together."""
        return value

    def chiefs_bytes(self, content: bytes) -> bytes:
        return content

    def count(self, holds: bool) -> int:
        """On how many machines it holds. All must call this together."""
        return int(holds)

    @contextmanager
    def together(self) -> Iterator[None]:
        """Turns the loss of another machine into a plain error."""
        yield


class Devices(Team):
    """Each device has a whole copy of the network in plain variables, and takes the same step. Mirrored
    variables would do that too, but would tie Keras's saving and the ONNX export to the strategy."""

    def __init__(self, strategy: Any) -> None:
        self.strategy, self.size = strategy, strategy.num_replicas_in_sync
        ranks = strategy.experimental_local_results(self._each(lambda rank: rank))
        self.devices = dict(zip(map(int, ranks), strategy.extended.worker_devices, strict=True))

    def run(self, work: Callable[[int], Tensor]) -> Tensor:
        results = self.strategy.run(work, (self._each(lambda rank: rank),))
        return self.strategy.experimental_local_results(results)[0]

    def sum(self, tensors: list[Tensor]) -> list[Tensor]:
        packed = tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)  # to send one message
        total = tf.distribute.get_replica_context().all_reduce("SUM", packed)
        parts = tf.split(total, tf.stack([tf.size(tensor) for tensor in tensors]), num=len(tensors))
        return [tf.reshape(part, tf.shape(like)) for part, like in zip(parts, tensors, strict=True)]

    def _each(self, value_at: Callable[[int], Any]) -> Any:
        return self.strategy.experimental_distribute_values_from_function(
            lambda context: value_at(context.replica_id_in_sync_group)
        )


class Machines(Devices):
    def __init__(self, is_chief: bool) -> None:
        with _ended_by_ctrl_c():
            super().__init__(tf.distribute.MultiWorkerMirroredStrategy())
        self.is_chief = is_chief

    def chiefs(self, value: float) -> float:
        return float(self._over_machines(np.array([value * self.is_chief], np.float64))[0])

    def chiefs_bytes(self, content: bytes) -> bytes:
        size = int(self.chiefs(len(content)))
        padded = (content if self.is_chief else b"").ljust(size // 8 * 8 + 8, b"\0")
        return bytes(self._over_machines(np.frombuffer(padded, np.int64)))[:size]

    def count(self, holds: bool) -> int:
        return int(self._over_machines(np.array([holds], np.int64))[0])

    @contextmanager
    def together(self) -> Iterator[None]:
        try:
            yield
        except LOST as error:
            raise ConnectionError(
                "another machine of TF_CONFIG has stopped, or cannot be reached."
            ) from error

    def _over_machines(self, own: Any) -> Any:
        """The sum of their arrays. Each speaks through its first device."""
        values = self._each(lambda rank: tf.constant(own * (rank == min(self.devices))))
        return self.strategy.reduce("SUM", values, axis=None).numpy()


@contextmanager
def _ended_by_ctrl_c() -> Iterator[None]:
    """Python would not get its turn while TensorFlow waits for a machine that never comes."""
    if current_thread() is not main_thread():
        yield
        return
    usual = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


@cache
def whole_team() -> Team:
    """Every GPU here, and every machine in `TF_CONFIG`. With those, call it before TensorFlow computes."""
    if (cluster := read_cluster()).size > 1:
        return Machines(cluster.is_chief)
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return Devices(tf.distribute.MirroredStrategy(devices)) if len(devices) > 1 else Team()
