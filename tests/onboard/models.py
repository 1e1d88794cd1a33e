"""Saves the models of test_models.py in the current folder. It runs where torch is."""

import torch
from torch import nn


class Decays(nn.Module):
    """Right for three passes, then takes the root of a negative number."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(28, 4)
        self.register_buffer("charge", torch.tensor([3.5]))

    def forward(self, state):
        self.charge.sub_(1)
        return self.layer(state) * self.charge.sqrt()


class Samples(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(10, 28)

    def forward(self, state, word):
        mean = state + self.words(word)
        return {"action": mean + torch.randn_like(mean), "value": mean.sum()}


if __name__ == "__main__":
    torch.manual_seed(0)
    policy = nn.Sequential(nn.Linear(28, 64, bias=False), nn.ReLU(inplace=True), nn.Linear(64, 4))
    vision = nn.Sequential(nn.Conv2d(3, 2, 3, stride=8), nn.BatchNorm2d(2), nn.Tanh()).eval()
    torch.jit.script(policy).save("policy.pt")
    torch.jit.trace(vision, torch.ones(1, 3, 32, 32)).save("vision.pt")
    torch.jit.script(Decays()).save("decays.pt")
    torch.jit.script(Samples()).save("samples.pt")
    torch.save(policy.state_dict(), "weights.pt")
