"""The policy node on our executor, beside the same node on rclpy's SingleThreadedExecutor.

Both run at once, and this process sends each in turn a burst of odometry at 1 kHz, so they meet
the same load. `cpu_us` is the node's CPU time for each observation.

    python benchmarks/ros_executor.py [--seconds 20]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import rclpy
from ros_latency import LOST, NODE, Base, fast_policy, policy_parameters, start

from phaseformer_ros.bringup.composition import keep_to_this_computer

BURST = 0.1  # s, well within the timeout of the node that waits
STOCK = """
from rclpy.executors import SingleThreadedExecutor
from phaseformer_ros.nodes import process
class Stock(SingleThreadedExecutor):
    def turns(self):
        while True:
            yield self.spin_once()
process.MessagesFirst = Stock
"""
EXECUTORS = {"ours": "", "rclpy's": STOCK}


def cpu_seconds(pid):
    """Of all the process's threads."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def compare(bases, processes, seconds):
    if not any(max([base.round_trip() for base in bases]) < LOST for _ in range(600)):
        sys.exit("no command came")
    before = [cpu_seconds(process.pid) for process in processes]
    turns = [[base.round_trips(BURST) for base in bases] for _ in range(round(seconds / BURST))]
    print(" " * 8, *(f"{name:>10}" for name in ("median_us", "p99_us", "rate_hz", "cpu_us")))
    for index, name in enumerate(EXECUTORS):
        trips = np.sort(np.concatenate([turn[index] for turn in turns]))
        median, p99 = trips[[len(trips) // 2, int(0.99 * len(trips))]] * 1e6
        cpu = (cpu_seconds(processes[index].pid) - before[index]) / len(trips) * 1e6
        print(f"{name:<8}", *(f"{x:>10.0f}" for x in (median, p99, len(trips) / seconds, cpu)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20, help="for each (default 20)")
    seconds = parser.parse_args().seconds
    keep_to_this_computer()
    rclpy.init(args=[])
    policy, bases, processes = fast_policy(2 * seconds), [], []
    with tempfile.TemporaryDirectory() as folder:
        policy.save(path := Path(folder) / "fast.safetensors")
        try:
            for index, prelude in enumerate(EXECUTORS.values()):
                namespace = f"/executor_{os.getpid()}_{index}"
                bases.append(Base(namespace, policy))
                given = policy_parameters(path, 2 * seconds)
                processes.append(start(prelude + NODE.format("policy_node"), namespace, given)[0])
            compare(bases, processes, seconds)
        finally:
            for process in processes:
                process.terminate()
                process.wait()


if __name__ == "__main__":
    main()
