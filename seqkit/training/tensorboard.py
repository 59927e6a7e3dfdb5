"""Logs for TensorBoard."""

from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from seqkit.network.saved import full_disk_as_os_error
from seqkit.training.progress import Epoch


class TensorBoardLogger:
    """Writes scalars, and marks them as such itself: `tf.summary.scalar` needs the tensorboard package."""

    @full_disk_as_os_error()
    def __init__(self, folder: Path) -> None:
        self.writer = tf.summary.create_file_writer(str(folder))
        self.metadata = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
        self.epoch = 0

    def log_epochs(self, history: list[Epoch]) -> None:
        for epoch in history[self.epoch :]:
            self.epoch = epoch.number
            self.write("loss", {"train": epoch.loss, "validation": epoch.validation_loss})
            self.write("schedule", {"learning_rate": epoch.learning_rate})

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
