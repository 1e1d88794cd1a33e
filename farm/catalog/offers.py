"""What `farm targets` lists."""

from farm.model.recipe import Evidence, Needs
from farm.model.value import Value


class Combination(Value):
    torch: str
    python: str
    evidence: Evidence
    on_paper: bool  # The requirements fit, but no build is known.


class Offer(Value):
    """What can be built for one family of boards on one platform."""

    target: str
    aliases: tuple[str, ...]
    platform: str
    default: bool  # Chosen without --jetpack.
    jetpacks: dict[str, tuple[str, ...]]  # Each with its L4T versions.
    default_jetpack: str | None
    cuda: str | None
    cuda_archs: tuple[str, ...]
    default_torch: str
    default_python: str
    base_image: str
    needs: Needs
    evidence: Evidence  # That of the defaults.
    combinations: tuple[Combination, ...]
