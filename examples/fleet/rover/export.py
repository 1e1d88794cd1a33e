"""Saves the policy with the board's own torch, so that the board can load it.

farm shell --host rover-01 --output rover -- python - 0.5 < rover/export.py
"""

import os
import sys

import torch

policy = torch.nn.Linear(4, 1, bias=False)
torch.nn.init.constant_(policy.weight, float(sys.argv[1]))
torch.jit.script(policy).save(f"{os.environ['FARM_OUTPUT']}/policy.pt")
