"""Independent stages, run one after another or spread over Ray workers."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar
from unittest import mock

from tqdm import tqdm

from relprobe.errors import RelprobeError
from relprobe.paths import cache_dir
from relprobe.runs.settings import Workers

T = TypeVar("T")
RETRIES = 3
"""How often a stage is started again after its worker dies. It resumes from the cache."""


def spread(
    stage: Callable[..., T], jobs: Sequence[tuple[Any, ...]], workers: Workers, doing: str = ""
) -> list[T]:
    """`stage(*job)` for each job, in order."""
    progress: dict[str, Any] = {"desc": doing, "disable": not doing, "delay": 1, "unit": "shard"}
    if workers.count == 1 and workers.address is None:
        return [stage(*job) for job in tqdm(jobs, **progress)]
    ray = _cluster(workers)
    gpus = 1 if ray.cluster_resources().get("GPU") else 0
    remote = ray.remote(num_gpus=gpus, max_retries=RETRIES)(_call).remote
    tasks = [remote(str(cache_dir()), stage, job) for job in jobs]
    try:
        return [ray.get(task) for task in tqdm(tasks, **progress)]
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None


def _call(shared_cache: str, stage: Callable[..., T], job: tuple[Any, ...]) -> T:
    os.environ["RELPROBE_CACHE"] = shared_cache
    return stage(*job)


@cache
def _cluster(workers: Workers) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if workers.address is None:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # listen on loopback only
        os.environ.setdefault("RAY_worker_niceness", "0")
        os.environ.setdefault("OMP_NUM_THREADS", str((os.cpu_count() or 1) // workers.count or 1))
    try:
        import ray
    except ModuleNotFoundError:
        raise RelprobeError("Workers need Ray. Install relprobe's `ray` extra.") from None
    if workers.address is not None:
        ray.init(workers.address, logging_level=logging.ERROR)
        return ray
    # Even with usage statistics off, Ray's API server asks cloud metadata addresses who hosts
    # the machine. Stages do not need that server, and no option leaves it out.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init(
            "local",
            num_cpus=workers.count,
            include_dashboard=False,
            object_store_memory=2**28,
            logging_level=logging.ERROR,
        )
    return ray
