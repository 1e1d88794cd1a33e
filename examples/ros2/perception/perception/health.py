"""Exits with 0 as soon as the detector of this release sends a heartbeat."""

import os
import sys
import time

import rclpy
from std_msgs.msg import String

PATIENCE_SECONDS = 7  # ROS can take some seconds to discover a node that is running.


def main() -> None:
    rclpy.init()
    node, heard = rclpy.create_node(f"detector_health_{os.getpid()}"), set()
    node.create_subscription(String, "detector/heartbeat", lambda beat: heard.add(beat.data), 10)
    deadline = time.monotonic() + PATIENCE_SECONDS
    # A heartbeat names its release, so the node of an older release does not count.
    while os.environ["FARM_RELEASE"] not in heard:
        if time.monotonic() > deadline:
            sys.exit(f"This release's detector sent no heartbeat for {PATIENCE_SECONDS} seconds.")
        rclpy.spin_once(node, timeout_sec=0.1)
