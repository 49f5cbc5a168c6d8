"""Running independent jobs on several cores, in order, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm


def run_jobs[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], *, cores: int, label: str
) -> Iterator[Result]:
    """Yield `function(job)` for each job. Each runs on one thread, so results do not depend on `cores`."""
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(n_jobs=max(1, min(cores, len(jobs))), return_as="generator")
        yield from tqdm(pool(delayed(function)(job) for job in jobs), label, len(jobs), mininterval=2, delay=2)
