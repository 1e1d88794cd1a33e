"""Whether a board can take an environment: its kind, and the room on its disk."""

from pathlib import Path
from typing import Dict, Tuple

from .probe import free_bytes
from .processes import BOARD_FAULT, WRONG_FILES, Failure
from .releases import (
    Json,
    members,
)
from .suites.gpu_rules import has_kernels, machine_code
from .unpacked import Shelf


def require_fit(description: Json, board: Json) -> None:
    """An Orin's torch imports on a Xavier, and fails only at its first kernel."""
    gpus, gpu, l4t = description["cuda_archs"], board["capability"], board["l4t"]
    if description["machine"] != board["machine"]:
        problem = f"{description['machine']}, and this machine is {board['machine']}"
    elif (
        gpus
        and gpu
        and not has_kernels(machine_code(gpus), gpu, description["cuda"], board["cuda"])
    ):
        problem = f"compute capability {', '.join(gpus)}, and this board has {gpu}"
    elif l4t and description["l4t"] and not _is_for_l4t(description["l4t"], l4t):
        problem = f"JetPack {description['jetpack']}, and this board runs L4T {l4t}"
    else:
        if description["python"] in board["pythons"] or members(description, "interpreter"):
            return
        message = f"Neither this board nor the bundle has Python {description['python']}."
        raise Failure(WRONG_FILES, "no-interpreter", message, "Make the bundle with --interpreter.")
    message = f"Build {description['build']} is for {problem}."
    raise Failure(WRONG_FILES, "wrong-board", message, "Use a build that was made for it.")


def _is_for_l4t(known: Dict[str, bool], l4t: str) -> bool:
    """`known` says of each listed L4T whether it fits. Another is like the last one before it."""

    def numbers(version: str) -> Tuple[int, ...]:
        return tuple(map(int, [*version.split("."), "0", "0"][:3]))

    generation = sorted(
        (each for each in known if numbers(each)[0] == numbers(l4t)[0]), key=numbers
    )
    earlier = [each for each in generation if numbers(each) <= numbers(l4t)] or generation[:1]
    return bool(earlier) and known[earlier[-1]]


def require_room(prefix: Path, needed: int) -> None:
    free = free_bytes(str(prefix))
    if needed > free:
        message = f"The install needs {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free."
        fix = "Free some, or give another --prefix. ~/.farm/farm-cache can be removed."
        raise Failure(BOARD_FAULT, "disk-full", message, fix)


def survey(shelf: Shelf, description: Json) -> Json:
    """Which files must be sent, and how much room their release takes."""
    lacking = shelf.lacking()
    needed = sum(map(shelf.copied_bytes, shelf.places.keys() - lacking))
    needed += sum(description["needs_bytes_for"][name] for name in lacking)
    if 2 * needed > free_bytes(str(shelf.folder)):  # The uploads need room too.
        shelf.trim(0, is_in_use=True)
    return {"lacking": lacking, "needs_bytes": needed, "free_bytes": free_bytes(str(shelf.folder))}
