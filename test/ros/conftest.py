"""These tests run real rclpy, on this computer only and in a domain of their own."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from harness import Rig

DOMAINS = range(80, 102)  # the highest whose ports lie below Linux's ephemeral ones


@contextmanager
def own_domain():
    """A domain that no other test run has: they would share /clock and /diagnostics.

    The claim is an abstract socket's name, which ends with this process however it does.
    """
    with socket.socket(socket.AF_UNIX) as claim:
        for domain in sorted(DOMAINS, key=lambda domain: (domain - os.getpid()) % len(DOMAINS)):
            with suppress(OSError):
                claim.bind(f"\0phaseformer_test_domain_{domain}")
                break
        else:
            pytest.fail(f"{len(DOMAINS)} other test runs hold every domain")
        yield domain


@pytest.fixture(scope="session")
def ros_environment(tmp_path_factory):
    pytest.importorskip("rclpy")
    from phaseformer_ros.bringup.composition import keep_to_this_computer

    keep_to_this_computer()
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))
    with own_domain() as domain:
        os.environ["ROS_DOMAIN_ID"] = str(domain)
        yield


@pytest.fixture(scope="session")
def open_rig(ros_environment):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    context = rclpy.Context()
    rclpy.init(args=[], context=context)

    @contextmanager
    def opened():
        executor = SingleThreadedExecutor(context=context)
        # Named as `ros2 topic echo` is, which a lone subscription does not make a robot.
        rig = Rig(rclpy.create_node("_ros2cli_test", context=context))
        executor.add_node(rig.probe)
        closing = threading.Event()

        def spin():
            while not closing.is_set():
                executor.spin_once(0.05)

        with ThreadPoolExecutor(1) as thread:
            spinning = thread.submit(spin)
            try:
                yield rig
            finally:
                closing.set()
                thread.shutdown()
                rig.probe.destroy_node()
                rig.close()
        spinning.result()  # raises what a callback raised

    yield opened
    rclpy.shutdown(context=context)


@pytest.fixture
def rig(open_rig):
    with open_rig() as rig:
        yield rig
