"""Runs the release's model on each image from `image`, and publishes the result on `score`."""

import os
from contextlib import suppress
from pathlib import Path

import rclpy
import torch
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Float32, String

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Detector(Node):
    def __init__(self) -> None:
        super().__init__("detector")
        self.model = torch.jit.load(Path(os.environ["FARM_FILES"], "detector.pt"), DEVICE)
        # If the model cannot run, the node ends here, before its first heartbeat.
        self.score(torch.zeros(48, 64, 3, dtype=torch.uint8))

        self.scores = self.create_publisher(Float32, "score", 10)
        self.create_subscription(Image, "image", self.on_image, qos_profile_sensor_data)
        # One thread serves the timer and the images, so a model that hangs stops the heartbeat.
        self.heartbeats = self.create_publisher(String, "detector/heartbeat", 1)
        self.create_timer(0.2, self.beat)
        self.get_logger().info(f"Running torch {torch.__version__} on {DEVICE}.")

    @torch.inference_mode()
    def score(self, pixels: torch.Tensor) -> float:
        return self.model(pixels.to(DEVICE).permute(2, 0, 1)[None] / 255).item()

    def on_image(self, image: Image) -> None:
        if image.encoding != "rgb8":
            self.get_logger().warning(f"The images must be rgb8, not {image.encoding}.", once=True)
            return
        rows = torch.frombuffer(image.data, dtype=torch.uint8).view(image.height, image.step)
        pixels = rows[:, : image.width * 3].reshape(image.height, image.width, 3)
        self.scores.publish(Float32(data=self.score(pixels)))

    def beat(self) -> None:
        self.heartbeats.publish(String(data=os.environ["FARM_RELEASE"]))


def main() -> None:
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Detector())
