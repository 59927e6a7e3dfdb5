"""Logs for TensorBoard."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from seqkit.network.saved import full_disk_as_os_error
from seqkit.recipe.member_names import CHAIN
from seqkit.training.progress import Epoch


class TensorBoardLogger:
    """Writes scalars, and marks them as such itself: `tf.summary.scalar` needs the tensorboard package."""

    @full_disk_as_os_error()
    def __init__(self, folder: Path) -> None:
        self.writer = tf.summary.create_file_writer(str(folder))
        self.metadata = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
        self.epoch, self.logged = 0, Counter[str]()  # epochs, by member

    def log_epochs(self, member: str, history: list[Epoch]) -> None:
        prefix = "" if member == CHAIN else f"{member}/"
        for epoch in history[self.logged[member] :]:
            self.epoch = self.logged[member] = epoch.number
            self.write(f"{prefix}loss", {"train": epoch.loss, "validation": epoch.validation_loss})
            self.write(f"{prefix}schedule", {"learning_rate": epoch.learning_rate})

    @full_disk_as_os_error()
    def write(self, group: str, values: Mapping[str, float | None]) -> None:
        with self.writer.as_default():
            for name, value in values.items():
                if value is not None:
                    tf.summary.write(f"{group}/{name}", float(value), self.epoch, self.metadata)
        self.writer.flush()

    @full_disk_as_os_error()
    def close(self) -> None:
        self.writer.close()
