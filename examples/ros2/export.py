"""Saves a model that tells how much of an image has one colour. Put your own model here.

farm shell --host robot-01 --output . -- python - red < export.py
"""

import os
import sys

import torch
from torch import nn

colour = ["red", "green", "blue"].index(sys.argv[1])
pixels = nn.Conv2d(3, 1, kernel_size=1).requires_grad_(False)
pixels.weight.fill_(-20)
pixels.weight[0, colour] = 20
pixels.bias.fill_(-10)
model = nn.Sequential(pixels, nn.Sigmoid(), nn.AdaptiveAvgPool2d(1)).eval()
torch.jit.script(model).save(f"{os.environ['FARM_OUTPUT']}/detector.pt")
