"""These tests run real rclpy, on this computer only and in a domain of their own."""

import os
import threading
from contextlib import contextmanager

import pytest
from harness import Rig


@pytest.fixture(scope="session")
def ros_environment(tmp_path_factory):
    pytest.importorskip("rclpy")
    from phaseformer_ros.composing import keep_to_this_computer

    keep_to_this_computer()
    os.environ["ROS_DOMAIN_ID"] = str(80 + os.getpid() % 21)
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))


@pytest.fixture(scope="session")
def open_rig(ros_environment):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    context = rclpy.Context()
    rclpy.init(args=[], context=context)

    @contextmanager
    def opened():
        executor = SingleThreadedExecutor(context=context)
        # Named as an onlooker is, so that its subscriptions are not taken for a robot's.
        rig = Rig(rclpy.create_node("_ros2cli_test", context=context))
        executor.add_node(rig.probe)
        closing = threading.Event()

        def spin():
            while not closing.is_set():
                executor.spin_once(0.05)

        thread = threading.Thread(target=spin, daemon=True)
        thread.start()
        try:
            yield rig
        finally:
            closing.set()
            thread.join()
            rig.probe.destroy_node()
            rig.close()

    yield opened
    rclpy.shutdown(context=context)


@pytest.fixture
def rig(open_rig):
    with open_rig() as rig:
        yield rig
