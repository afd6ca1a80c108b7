"""Time and peak memory of loading a one-hour bag that holds camera images beside the odometry."""

import argparse
import json
import math
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from phaseformer_core.datasets.rosbag.serialisation import typestore

POSE_RATE, COMMAND_RATE, IMAGE_RATE = 50, 10, 10  # Hz
SPEED, TURN_RATE, LAP = 0.3, 0.1, 40  # the robot is put back every LAP seconds
STORAGES = {
    "sqlite3": (StoragePlugin.SQLITE3, CompressionMode.NONE),
    "MCAP": (StoragePlugin.MCAP, CompressionMode.NONE),
    "MCAP, zstd chunks": (StoragePlugin.MCAP, CompressionMode.STORAGE),
}
# A fresh process, so that imports count. Unlike ru_maxrss, VmHWM does not inherit this one's peak.
LOAD = """
import json, re, sys, time
start = time.perf_counter()
from phaseformer_core import load_demonstrations
episodes = len(load_demonstrations(sys.argv[1]))
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps([episodes, time.perf_counter() - start, peak * 1024 / 1e6]))
"""


def write(path: Path, storage: str, seconds: int, image_bytes: int) -> None:
    store = typestore()

    def new(name: str, *fields: object) -> object:
        return store.types[name.replace("/", "/msg/")](*fields)

    def pack(message: object) -> bytes:
        return bytes(store.serialize_cdr(message, message.__msgtype__))

    header = new("std_msgs/Header", new("builtin_interfaces/Time", 0, 0), "odom")
    parts = (new("geometry_msgs/Vector3", *part) for part in [(SPEED, 0, 0), (0, 0, TURN_RATE)])
    twist = new("geometry_msgs/Twist", *parts)
    poses = []
    for yaw in np.arange(LAP * POSE_RATE) * TURN_RATE / POSE_RATE:
        x, y = SPEED / TURN_RATE * math.sin(yaw), SPEED / TURN_RATE * (1 - math.cos(yaw))
        turn = new("geometry_msgs/Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        pose = new("geometry_msgs/Pose", new("geometry_msgs/Point", x, y, 0), turn)
        pose = new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
        motion = new("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        poses.append(pack(new("nav_msgs/Odometry", header, "base", pose, motion)))
    # Noise, like JPEG, does not compress. There is more of it than fits in one chunk.
    frames = np.random.default_rng(0).integers(0, 256, (32, image_bytes), np.uint8)
    images = [pack(new("sensor_msgs/CompressedImage", header, "jpeg", frame)) for frame in frames]
    streams = [
        ("/odom", "nav_msgs/msg/Odometry", POSE_RATE, poses),
        ("/cmd_vel", "geometry_msgs/msg/Twist", COMMAND_RATE, [pack(twist)]),
        ("/image", "sensor_msgs/msg/CompressedImage", IMAGE_RATE, images),
    ]
    plugin, compression = STORAGES[storage]
    writer = Writer(path, version=9, storage_plugin=plugin)
    writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connections = [writer.add_connection(*stream[:2], typestore=store) for stream in streams]
        for tick in range(seconds * POSE_RATE):
            for connection, (_, _, rate, contents) in zip(connections, streams, strict=True):
                index, between = divmod(tick, POSE_RATE // rate)
                if not between:
                    arrival = 10**18 + tick * 10**9 // POSE_RATE
                    writer.write(connection, arrival, contents[index % len(contents)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--image-kb", type=int, default=60)
    arguments = parser.parse_args()
    print("| Storage | GB | Episodes | Seconds | Peak MB |\n|---|---|---|---|---|")
    for storage in STORAGES:
        with TemporaryDirectory() as folder:
            write(
                bag := Path(folder, "bag"),
                storage,
                60 * arguments.minutes,
                1000 * arguments.image_kb,
            )
            size = sum(file.stat().st_size for file in bag.iterdir()) / 1e9
            result = json.loads(subprocess.check_output([sys.executable, "-c", LOAD, bag]))
        print("| {} | {:.1f} | {} | {:.1f} | {:.0f} |".format(storage, size, *result), flush=True)


if __name__ == "__main__":
    main()
