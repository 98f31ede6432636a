"""Dask: starting or connecting to workers, and collecting segment results in order."""

import logging
import pickle
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any

import dask.config
from distributed import Client, Future, KilledWorker, LocalCluster, Status, get_worker

from streamrec.batch.options import BatchOptions
from streamrec.batch.segments import Segment, SegmentResult, process_segment
from streamrec.core.parallel import CPU_COUNT
from streamrec.errors import SetupError, SourceError, StreamrecError
from streamrec.matching.matcher import Matcher

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 10
FIRST_WORKER_TIMEOUT_S = 60
_MAX_PENDING_PER_THREAD = 8
"""Segments per worker thread that are submitted but not yet stored. This bounds memory use."""

_IGNORE_SIGINT_SCRIPT = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
"""Ctrl-C also reaches the workers, and each would print a traceback. The parent stops them."""

_DASK_CONFIG: dict[str, Any] = {
    "distributed.admin.large-graph-warning-threshold": "4GB",  # the gallery is sent as a task
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


def process_segments[Tag](
    segments: Iterator[tuple[Tag, Segment]], matcher: Matcher, options: BatchOptions
) -> Generator[tuple[Tag, Segment, SegmentResult | SourceError]]:
    """Yield each segment's result exactly once and in order, even if Dask retries its task."""
    first_segments = list(islice(segments, options.workers or CPU_COUNT))
    if not first_segments:
        return
    segments = chain(first_segments, segments)
    pending: deque[tuple[Tag, Segment, Future[SegmentResult]]] = deque()
    with _open_client(options.scheduler, len(first_segments)) as client:
        # Scattered data is lost with its worker, whereas the scheduler can rerun a task.
        shared_matcher = client.submit(pickle.loads, pickle.dumps(matcher), pure=False)
        while True:
            max_pending = _MAX_PENDING_PER_THREAD * max(sum(client.nthreads().values()), 1)
            for tag, segment in islice(segments, max(max_pending - len(pending), 0)):
                future = client.submit(_run_segment_task, segment, shared_matcher, pure=False)
                pending.append((tag, segment, future))
            if not pending:
                return
            tag, segment, future = pending.popleft()
            yield tag, segment, _wait_for_result(segment, future)


def _wait_for_result(
    segment: Segment, future: Future[SegmentResult]
) -> SegmentResult | SourceError:
    try:
        return future.result()
    except KilledWorker:
        return SourceError(f"{segment.file.path} crashes each worker that reads it.")
    except SourceError as error:
        return error


def _run_segment_task(segment: Segment, matcher: Matcher) -> SegmentResult:
    worker = get_worker()
    closing_statuses = (Status.closing, Status.closed)
    try:
        return process_segment(segment, matcher, lambda: worker.status in closing_statuses)
    except StreamrecError, ImportError:
        raise
    except Exception as error:  # a fault in one recording must not stop the others
        raise SourceError(f"{segment.file.path} failed with {type(error).__name__}.") from error


@contextmanager
def _open_client(scheduler: str | None, worker_count: int) -> Iterator[Any]:
    with dask.config.set(_DASK_CONFIG), ExitStack() as stack:
        dask_logger = logging.getLogger("distributed")
        stack.callback(dask_logger.setLevel, dask_logger.level)
        dask_logger.setLevel(logging.CRITICAL + 1)  # relevant failures are raised as exceptions
        try:
            cluster = scheduler or stack.enter_context(_start_local_cluster(worker_count))
            client = Client(cluster, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
            stack.callback(client.close)
            client.wait_for_workers(1, FIRST_WORKER_TIMEOUT_S)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise SetupError(f"No Dask worker is available: {str(error).rstrip('.')}.") from error
        logger.info("Connected to %s Dask scheduler.", "an external" if scheduler else "a local")
        try:
            yield client
        except ImportError as error:
            raise SetupError(f"The scheduler and workers need streamrec too: {error}.") from error
        except (CancelledError, OSError) as error:
            raise SetupError(
                "The connection to the scheduler was lost; run the batch again to resume."
            ) from error


def _start_local_cluster(worker_count: int) -> Any:
    return LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,  # temporary TLS keys: a worker executes any code that reaches its port
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=0,  # otherwise Dask would spill face data to a temporary directory
        preload=[_IGNORE_SIGINT_SCRIPT],
        silence_logs=logging.CRITICAL + 1,
    )
