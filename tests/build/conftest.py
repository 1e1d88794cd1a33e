import re

import pytest

from farm.paths import cache_dir
from tests.support.command import Farm
from tests.support.miniature import CATALOG, GIT_ENV, make_checkout


def empty_cache(farm):
    cache = farm.folder / "cache"
    cache.mkdir()
    for shared in ("bases", "kit"):  # Downloads, which no test is about.
        (cache_dir() / shared).mkdir(parents=True, exist_ok=True)
        (cache / shared).symlink_to(cache_dir() / shared)
    farm.env["FARM_CACHE"] = str(cache)
    return cache


class Workshop(Farm):
    """`farm` with the miniature project, an empty store and an empty compiler cache."""

    def __init__(self, folder):
        super().__init__(folder)
        self.checkout = make_checkout(folder)
        self.cache = empty_cache(self)
        self.env |= GIT_ENV | {"FARM_CATALOG": str(CATALOG)}
        self.command = ("build", "--target=debian", f"--source={self.checkout}", "--json")

    def build(self, *options, **settings):
        return self(*self.command, *options, **settings)

    def start_build(self, *options, **settings):
        return self.start(*self.command, *options, **settings)

    def stored(self):
        return [build["id"] for build in self("builds", "--json").json["builds"]]

    def last_log(self):
        return self.logs()[-1]

    def logs(self):
        """Oldest first: their names hold the time after the build's id."""
        paths = sorted(self.store.glob("logs/*"), key=lambda path: path.name.partition("-")[2])
        return [path.read_text() for path in paths]

    def cache_results(self):
        """Of the last run, by ccache's own account."""
        pattern = r"farm cache: (\d+) hits, (\d+) misses"
        hits, misses = re.search(pattern, self.last_log()).groups()
        return {"hits": int(hits), "misses": int(misses)}


@pytest.fixture
def workshop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A workshop after one build in the default mode, whose manifest is `built.manifest`."""
    workshop = Workshop(tmp_path_factory.mktemp("built"))
    outcome = workshop.build()
    assert outcome.code == 0
    workshop.manifest = outcome.json
    return workshop
