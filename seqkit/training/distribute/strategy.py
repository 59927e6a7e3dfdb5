"""Distribution strategies: the devices, here and on other machines, that train one network together."""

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

CONNECTION_ERRORS = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError)


class Strategy:
    """The strategy for a single device, and the base of the others."""

    size = 1

    def __init__(self) -> None:
        self.devices: dict[int, str] = {0: ""}  # this machine's, by their rank among all

    def run(self, work: Callable[[int], Tensor]) -> Tensor:
        """Calls `work` on each device with its rank. All must return the same value."""
        return work(0)

    def sum(self, tensors: list[Tensor]) -> list[Tensor]:
        """Returns each tensor's sum over all devices (an all-reduce). Call it inside `run`."""
        return tensors

    def broadcast(self, value: float) -> float:
        """Returns the chief's value on every machine. All must call this together."""
        return value

    def broadcast_bytes(self, content: bytes) -> bytes:
        return content

    def count(self, condition: bool) -> int:
        """Counts the machines on which `condition` is true. All must call this together."""
        return int(condition)

    @contextmanager
    def detecting_lost_workers(self) -> Iterator[None]:
        """Turns the loss of another machine into a plain error."""
        yield


class MultiDevice(Strategy):
    """Data parallelism on one machine, with a copy of the network in plain variables on each device.

    Mirrored variables would do too, but would tie Keras's saving and the ONNX export to the strategy.
    """

    def __init__(self, strategy: Any) -> None:
        self.tf_strategy, self.size = strategy, strategy.num_replicas_in_sync
        ranks = strategy.experimental_local_results(self._per_replica(lambda rank: rank))
        self.devices = dict(zip(map(int, ranks), strategy.extended.worker_devices, strict=True))

    def run(self, work: Callable[[int], Tensor]) -> Tensor:
        results = self.tf_strategy.run(work, (self._per_replica(lambda rank: rank),))
        return self.tf_strategy.experimental_local_results(results)[0]

    def sum(self, tensors: list[Tensor]) -> list[Tensor]:
        packed = tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)  # to send one message
        total = tf.distribute.get_replica_context().all_reduce("SUM", packed)
        parts = tf.split(total, tf.stack([tf.size(tensor) for tensor in tensors]), num=len(tensors))
        return [tf.reshape(part, tf.shape(tensor)) for part, tensor in zip(parts, tensors, strict=True)]

    def _per_replica(self, value_at: Callable[[int], Any]) -> Any:
        return self.tf_strategy.experimental_distribute_values_from_function(
            lambda context: value_at(context.replica_id_in_sync_group)
        )


class MultiWorker(MultiDevice):
    def __init__(self, is_chief: bool) -> None:
        with _default_sigint():
            super().__init__(tf.distribute.MultiWorkerMirroredStrategy())
        self.is_chief = is_chief

    def broadcast(self, value: float) -> float:
        return float(self._sum_over_machines(np.array([value * self.is_chief], np.float64))[0])

    def broadcast_bytes(self, content: bytes) -> bytes:
        size = int(self.broadcast(len(content)))
        padded = (content if self.is_chief else b"").ljust(size // 8 * 8 + 8, b"\0")
        return bytes(self._sum_over_machines(np.frombuffer(padded, np.int64)))[:size]

    def count(self, condition: bool) -> int:
        return int(self._sum_over_machines(np.array([condition], np.int64))[0])

    @contextmanager
    def detecting_lost_workers(self) -> Iterator[None]:
        try:
            yield
        except CONNECTION_ERRORS as error:
            raise ConnectionError(
                "another machine of TF_CONFIG has stopped, or cannot be reached."
            ) from error

    def _sum_over_machines(self, array: Any) -> Any:
        """Sums an array over the machines. Each contributes through its first device."""
        values = self._per_replica(lambda rank: tf.constant(array * (rank == min(self.devices))))
        return self.tf_strategy.reduce("SUM", values, axis=None).numpy()


@contextmanager
def _default_sigint() -> Iterator[None]:
    """Lets Ctrl-C kill the process. Python's handler cannot run while TensorFlow waits for a machine."""
    if current_thread() is not main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@cache
def default_strategy() -> Strategy:
    """Spans every GPU and every machine in `TF_CONFIG`. With those, call it before TensorFlow computes."""
    if (cluster := read_cluster()).size > 1:
        return MultiWorker(cluster.is_chief)
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return MultiDevice(tf.distribute.MirroredStrategy(devices)) if len(devices) > 1 else Strategy()
