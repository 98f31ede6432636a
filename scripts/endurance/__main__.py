"""Test streamrec under faults and in long runs: python -m scripts.endurance [PART...]"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from scripts.endurance import concurrency, disk, erasure, kills, lag, overhead, soak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help="kills, crowd, disk, erasure, soak, lag, overhead; by default all"
    )
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="for the timing of the kills")
    parser.add_argument("--watchers", type=int, default=4, help="processes on one database")
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--reconnects", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=20, help="of each lag measurement")
    parser.add_argument("--overhead-seconds", type=float, default=120, help="of the CPU comparison")
    parser.add_argument("--overload", type=int, default=16, help="cameras on one core")
    parser.add_argument("--gigabytes", type=float, default=1.7, help="of the erasure database")
    parser.add_argument("--models-dir", help="use YuNet and SFace from this directory")
    args = parser.parse_args()
    parts = {
        "kills": lambda directory: kills.run_kill_test(directory, args.kills, args.seed),
        "crowd": lambda directory: concurrency.run_concurrency_test(directory, args.watchers),
        "disk": disk.run_full_disk_test,
        "erasure": lambda directory: erasure.run_erasure_test(directory, args.gigabytes),
        "soak": lambda directory: soak.run_soak_test(directory, args.frames, args.reconnects),
        "lag": lambda directory: lag.run_lag_test(directory, args.seconds, args.overload),
        "overhead": lambda directory: overhead.run_overhead_test(directory, args.overhead_seconds),
    }
    if unknown := set(args.parts) - parts.keys():
        parser.error(f"unknown part: {unknown.pop()}")
    # Every process uses the selected configuration, whatever models this machine has.
    detector, embedder = ("yunet", "sface") if args.models_dir else ("blazeface", "none")
    os.environ.update(
        STREAMREC_OFFLINE="1", STREAMREC_DETECTOR=detector, STREAMREC_EMBEDDER=embedder
    )
    failed = False
    for name in args.parts or parts:
        start_s = time.monotonic()
        with tempfile.TemporaryDirectory() as directory:
            os.environ["STREAMREC_MODELS_DIR"] = args.models_dir or directory
            report = parts[name](Path(directory))
        status = "FAIL" if report.failures else "pass"
        print(f"{name}: {status} ({time.monotonic() - start_s:.0f} s)")
        for line in [*report.measurements, *(f"FAILURE: {text}" for text in report.failures)]:
            print(f"  {line}", flush=True)
        failed |= bool(report.failures)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
