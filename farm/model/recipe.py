"""What to build and in which image: the catalog's answer to a request."""

from pathlib import Path
from typing import Literal

from farm.model.target import Target
from farm.model.value import Value

Evidence = Literal["built", "checked", "rehearsed", "published facts"]


class PinnedFile(Value):
    """A URL, a path in the Debian mirror (`pool/...`), or an absolute path on this machine."""

    location: str
    sha256: str


class Source(Value):
    """Where a package comes from.

    git       `location` is a repository and `tag` its tag; `commit`, if set, must be the tag's.
    git-ref   The same, where `tag` may also be a branch or a commit.
    checkout  `location` is a local git checkout.
    folder    `location` is any local folder.
    sdist     `location` is a requirement; `files`, once it is looked up, is its sdist.
    archive   `files` is one tar or zip archive.
    debian    `files` are the upstream tarball and the debian.tar of a source package.
    wheel     `files` is one finished wheel, so nothing is compiled.
    """

    kind: Literal["git", "git-ref", "checkout", "folder", "sdist", "archive", "debian", "wheel"]
    location: str = ""
    tag: str | None = None
    commit: str | None = None
    files: tuple[PinnedFile, ...] = ()
    subdirectory: str = ""  # Of a repository, where the project is not at its top.


class Edit(Value):
    """A change for many releases, where a patch would fit only one."""

    file: str
    sed: str  # A script for `sed -E`.
    needed: bool = False  # This release is known to need it, so it must change the file.


class BaseImage(Value):
    """An image to pull or, with `debian_suite`, one that can be bootstrapped if pulling fails."""

    reference: str
    debian_suite: str | None = None


class Repository(Value):
    """An apt repository, with the key that signs it."""

    url: str
    suite: str
    components: tuple[str, ...] = ("main",)
    key: str  # A URL or an absolute path.
    fingerprint: str


class Image(Value):
    """The arguments of docker/Dockerfile. Those named `host_` are x86, for cross mode."""

    base: BaseImage
    repositories: tuple[Repository, ...] = ()
    debian_components: tuple[str, ...] = ()  # Of the Debian mirror, beyond main, for both images.
    stock_packages: tuple[str, ...]  # What a stock board has: Python, g++, run-time libraries.
    build_packages: tuple[str, ...]  # What compiling needs beyond them.
    pip_tools: tuple[str, ...] = ()  # Pinned cmake and ninja, installed for both architectures.
    pip_packages: tuple[str, ...] = ()  # What the build's Python needs to build and to import.
    standalone_python: bool = False  # The image has no package for the Python asked for.
    cc: str
    cxx: str
    nvcc: str | None = None  # Its path.
    host_base: BaseImage
    host_repositories: tuple[Repository, ...] = ()
    host_packages: tuple[str, ...]
    host_pip_packages: tuple[str, ...] = ()  # What PyTorch's generators import.
    host_programs: tuple[str, ...] = ()  # More paths to swap for x86 builds, like nvcc's cicc.
    compilers: tuple[str, ...] = ()  # Stock packages that only a container with --dev gets.
    mounted: tuple[str, ...] = ()  # Likewise, since NVIDIA's runtime mounts the board's.
    on_demand: dict[str, str] = {}  # The package that a container gets if a wheel needs the SONAME.
    ccache: str = "4.11.2"  # The version to take from `ccache_base`, a Debian image.
    ccache_base: BaseImage = BaseImage(reference="debian:trixie-slim", debian_suite="trixie")


class Needs(Value):
    """What a builder must have, in GB."""

    disk: float
    memory: float  # With swap, for a single job.
    memory_per_job: float
    memory_per_nvcc: float


class Package(Value):
    """One wheel to compile. docker/steps/build.py reads it inside the image."""

    name: str  # Normalised: "torch", "torch-scatter".
    version: str  # With the platform's label: "2.1.0+jp5.1.sm87". Empty if the wheel is to tell.
    source: Source
    patches: tuple[Path, ...] = ()
    edits: dict[str, Edit] = {}
    prepare: tuple[str, ...] = ()  # Shell lines, run in the source after those.
    build: str  # The shell line that leaves the wheel in dist/. Empty for its PEP 517 backend.
    env: dict[str, str] = {}
    cmake: dict[str, str] = {}  # Cache variables that no variable of the environment reaches.
    features: tuple[str, ...] = ()  # Switches that the built package must report as on.
    left_out: dict[str, str] = {}  # Features that are off, each with the reason.
    requires_features: tuple[str, ...] = ()  # Must be on in CMake's summary, like USE_CUDA.
    check: tuple[str, ...] = ()  # Patterns of files that the sample always makes.
    families: tuple[str, ...] = ()  # Patterns of objects. The sample has the cheapest of each.
    private_blas: str | None = None  # A pinned scipy-openblas32 to ship in place of the board's.
    after: tuple[str, ...] = ()  # Packages that it needs, if in the build, and does not declare.
    requires: tuple[str, ...] = ()  # What its wheel will need, for locking before it is built.
    image: Image | None = None  # Where it is built, if that is more than torch's image.
    needs: Needs | None = None  # Likewise.
    is_program: bool = False  # A CMake project, which gives an archive in place of a wheel.

    @property
    def apt_packages(self) -> list[str]:
        """It is compiled with these, and its wheel carries the libraries that it needs of them."""
        return self.env.get("APT_PACKAGES", "").replace(",", " ").split()


class Recipe(Value):
    target: Target
    torch: str  # "2.1.0"
    image: Image  # torch's, which no other package changes.
    packages: tuple[Package, ...]  # torch first.
    needs: Needs
    evidence: Evidence
    warnings: tuple[str, ...] = ()
    switches: dict[str, str] = {}  # Those of --set that change something.
    typed: dict[str, str] = {}  # How --with names each package that is not simply the catalog's.
    torch_build: str | None = None  # The id of a stored torch, to take in place of building one.

    @property
    def torch_is_a_wheel(self) -> bool:
        return self.packages[0].source.kind == "wheel"

    @property
    def compiles_torch(self) -> bool:
        return not (self.torch_is_a_wheel or self.torch_build)
