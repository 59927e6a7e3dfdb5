"""Parsing `TF_CONFIG`, which gives this process's role in a cluster. This module needs no TensorFlow."""

import os
from typing import Literal

from pydantic import BaseModel, ValidationError

from seqkit.errors import UserError

Job = Literal["chief", "worker"]
EXAMPLE = '{"cluster": {"worker": ["one:2222", "two:2222"]}, "task": {"type": "worker", "index": 0}}'


class Role(BaseModel):
    type: Job = "worker"
    index: int = 0


class Cluster(BaseModel):
    cluster: dict[Job, list[str]] = {}
    task: Role | None = None

    @property
    def size(self) -> int:
        return sum(map(len, self.cluster.values()))

    @property
    def is_chief(self) -> bool:
        """Returns whether this is the chief, which is the first worker if no job has that name."""
        return self.size < 2 or self.task == Role(type="chief" if "chief" in self.cluster else "worker")


def read_cluster() -> Cluster:
    try:
        found = Cluster.model_validate_json(os.environ.get("TF_CONFIG") or "{}")
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"] if part != "[key]")
        problem = f"{place}: {first['msg']}" if place else first["msg"]
        raise UserError(f"{problem}. Expected the form {EXAMPLE}.", "TF_CONFIG") from None
    task = found.task
    if found.size > 1 and not (task and task.index in range(len(found.cluster.get(task.type, [])))):
        problem = "its task must give this process's type, and its index in that list of the cluster"
        raise UserError(f"{problem}, as in {EXAMPLE}.", "TF_CONFIG")
    return found
