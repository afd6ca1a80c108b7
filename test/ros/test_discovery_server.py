"""A robot behind a Fast DDS Discovery Server, which the test runs on the loopback interface."""

import math
import os
import socket
import sys
import time

import pytest
from harness import Child, node_command

rclpy = pytest.importorskip("rclpy")

SERVER = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors><transport_descriptor>
    <transport_id>loopback</transport_id><type>UDPv4</type>
    <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
  </transport_descriptor></transport_descriptors>
  <participant profile_name="server" is_default_profile="true"><rtps>
    <userTransports><transport_id>loopback</transport_id></userTransports>
    <useBuiltinTransports>false</useBuiltinTransports>
    <prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix>
    <builtin>
      <discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
      <metatrafficUnicastLocatorList><locator>
        <udpv4><address>127.0.0.1</address><port>{port}</port></udpv4>
      </locator></metatrafficUnicastLocatorList>
    </builtin>
  </rtps></participant>
</profiles>"""
SERVE = (
    "import rclpy; rclpy.init(); n = rclpy.create_node('server'); print('serving'); rclpy.spin(n)"
)


def test_the_robot_is_found_and_watched(rig, tmp_path):
    if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
        pytest.skip("the middleware is not Fast DDS")
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    (profile := tmp_path / "server.xml").write_text(SERVER.format(port=port))
    serving = os.environ | {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # the profile keeps it to loopback
        "ROS_LOCALHOST_ONLY": "0",
    }
    rig.adopt(Child([sys.executable, "-uc", SERVE], env=serving)).wait_to_say("serving")

    # As a robot's set-up script leaves it for a service.
    client = os.environ | {"ROS_DISCOVERY_SERVER": f"127.0.0.1:{port}", "ROS_SUPER_CLIENT": "False"}
    base = rig.base(env=client, pose=[5.0, 0.9, math.pi / 2])
    watchdog = rig.adopt(Child(node_command("watchdog_node", rig.namespace), env=client))
    given = {"policy": "nav_dual_path", "max_speed": 0.2, "autostart": True}
    policy = rig.adopt(Child(node_command("policy_node", rig.namespace, **given), env=client))
    watchdog.wait_to_say("watching")
    base.wait_until_driven()
    assert not rig.probe.count_publishers(rig.name("odom")), "it was found without the server"
    since = time.monotonic()
    policy.process.kill()
    base.assert_stopped(since)


def test_a_simulation_does_not_join_a_server(monkeypatch):
    from phaseformer_ros.bringup.composition import keep_to_this_computer

    monkeypatch.setattr(os, "environ", {"ROS_DISCOVERY_SERVER": "127.0.0.1:11811"})
    keep_to_this_computer()
    assert os.environ == {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
