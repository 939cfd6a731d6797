"""Independent stages, run one after another or spread over Ray workers."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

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
    ray, remote = _cluster(workers)
    try:
        return [ray.get(task) for task in tqdm([remote(stage, job) for job in jobs], **progress)]
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None


@cache
def _cluster(workers: Workers) -> tuple[Any, Callable[..., Any]]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if workers.address is None:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # listen on loopback only
    try:
        import ray
    except ModuleNotFoundError:
        raise RelprobeError("The workers setting needs Ray. Install relprobe's `ray` extra.") from None
    shared = {"RELPROBE_CACHE": str(cache_dir())}
    local: dict[str, Any] = {}
    if workers.address is None:
        shared["OMP_NUM_THREADS"] = str(max(1, (os.cpu_count() or 1) // workers.count))
        local = {"num_cpus": workers.count, "include_dashboard": False, "object_store_memory": 2**28}
    ray.init(workers.address or "local", logging_level="ERROR", runtime_env={"env_vars": shared}, **local)
    gpus = 1 if ray.cluster_resources().get("GPU") else 0
    return ray, ray.remote(num_gpus=gpus, max_retries=RETRIES)(_call).remote


def _call(stage: Callable[..., T], job: tuple[Any, ...]) -> T:
    return stage(*job)
