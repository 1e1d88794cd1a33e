"""The rover's service. Start it with `~/farm-torch/current/run rover`."""

import json
import os
from pathlib import Path

import torch
from einops import rearrange

FILES = Path(os.environ["FARM_FILES"])
GREETING = "ready"


def action(readings: list[float]) -> float:
    policy = torch.jit.load(FILES / "policy.pt")
    limit = json.loads((FILES / "limits.json").read_text())["action"]
    return policy(rearrange(torch.tensor(readings), "n -> 1 n")).clamp(-limit, limit).item()


def main() -> None:
    where = f"{os.environ['ROVER_NAME']} in domain {os.environ['ROS_DOMAIN_ID']}"
    print(f"{where} is {GREETING}: torch {torch.__version__} action {action([1.0, 2, 3, 4]):g}")
