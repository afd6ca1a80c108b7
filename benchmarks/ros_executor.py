"""The policy node on our executor, beside the same node on rclpy's SingleThreadedExecutor.

Both run at once, and this process sends odometry to each in turn, so they meet the same load.

    python benchmarks/ros_executor.py [--seconds 20]
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from ros_latency import LOST, NODE, Base, fast_policy, policy_parameters, start

from phaseformer_ros.bringup.composition import keep_to_this_computer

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
    trips, before = [], [cpu_seconds(process.pid) for process in processes]
    began = time.perf_counter()
    while time.perf_counter() < began + seconds:
        for base in bases:
            trips.append(base.round_trip())
            time.sleep(0.001)  # the node that has answered falls asleep
    trips = np.sort(np.reshape(trips, (-1, len(bases))).T) * 1e6
    print(f"{'':<10}{'median, µs':>12}{'p99, µs':>12}{'CPU, µs':>12}{'lost':>6}")
    for name, times, process, used in zip(EXECUTORS, trips, processes, before, strict=True):
        cpu = (cpu_seconds(process.pid) - used) / len(times) * 1e6
        median, p99 = times[[len(times) // 2, int(0.99 * len(times))]]
        print(f"{name:<10}{median:>12.0f}{p99:>12.0f}{cpu:>12.0f}{np.isinf(times).sum():>6}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20)
    seconds = parser.parse_args().seconds
    keep_to_this_computer()
    rclpy.init(args=[])
    policy, bases, processes = fast_policy(seconds), [], []
    with tempfile.TemporaryDirectory() as folder:
        policy.save(path := Path(folder) / "fast.safetensors")
        try:
            for index, prelude in enumerate(EXECUTORS.values()):
                namespace = f"/executor_{os.getpid()}_{index}"
                bases.append(Base(namespace, policy))
                given = policy_parameters(path, seconds)
                processes.append(start(prelude + NODE.format("policy_node"), namespace, given)[0])
            compare(bases, processes, seconds)
        finally:
            for process in processes:
                process.terminate()
                process.wait()


if __name__ == "__main__":
    main()
