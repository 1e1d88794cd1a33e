"""What `farm build` and `farm matrix` ask the inventory's registry, before anything is compiled."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from farm.build.identity import Identity, identify
from farm.errors import LabError
from farm.model.manifest import Manifest
from farm.model.recipe import Recipe
from farm.model.repository import Sharing
from farm.model.spec import Spec
from farm.registry.pull import Pulled, Puller
from farm.registry.transfers import Meter
from farm.store import Store


class Lookup:
    """Without a registry, or once it could not be reached, it finds nothing."""

    def __init__(
        self, sharing: Sharing | None, store: Store, meter: Meter, tell: Callable[[Pulled], None]
    ) -> None:
        self._sharing, self._store, self._meter, self._tell = sharing, store, meter, tell
        self._origins: dict[str, str] = {}

    @cached_property
    def _puller(self) -> Puller:
        assert self._sharing
        return Puller(self._sharing, self._store, self._meter)

    def provide_named(self, prefixes: Iterable[str | None]) -> None:
        for prefix in filter(None, dict.fromkeys(prefixes)):
            if self._sharing and not self._store.ids(prefix):
                with self._unless_unreachable():
                    self._pull(self._puller.remote.find(prefix))

    def provide(self, what: Recipe | Manifest, specs: Iterable[Spec], rebuild: bool) -> None:
        """The build with all that was compiled for it, or else its torch."""
        if rebuild or not self._sharing:
            return
        needs_more = any(spec.has_requirements or spec.programs for spec in specs)
        known = identify(what) if isinstance(what, Recipe) else what
        build_id, stored = known.id, self._store.find(known.id)
        if build_id in self._origins or (self._store.find_whole(build_id) and not needs_more):
            return
        with self._unless_unreachable():
            if self._puller.remote.find(build_id) == build_id:
                if not stored or stored.files == self._puller.offer(build_id).build.files:
                    self._pull(build_id)
            elif isinstance(known, Identity) and not self._store.having_torch(known.torch):
                self._pull(_with_torch(self._puller, known.torch))

    def has_torch(self, torch_id: str) -> bool:
        if self._sharing:
            with self._unless_unreachable():
                return bool(_with_torch(self._puller, torch_id))
        return False

    def with_origin(self, build: Manifest) -> Manifest:
        return build.model_copy(update={"origin": self._origins.get(build.id)})

    def _pull(self, build_id: str | None) -> None:
        for pulled in self._puller.pull([build_id]) if build_id else ():
            if pulled.new:
                self._origins[pulled.build] = f"{pulled.reference}@{pulled.digest}"
                self._tell(pulled)

    @contextmanager
    def _unless_unreachable(self) -> Iterator[None]:
        try:
            yield
        except LabError as error:
            self._sharing = None
            warnings.warn(f"{error.message} Going on without it. {error.fix}", stacklevel=1)


def _with_torch(puller: Puller, torch_id: str) -> str | None:
    """A signed build that has this torch, alone if possible."""
    if puller.remote.find(torch_id) == torch_id:
        return puller.offer(torch_id).build.id
    having = (each.id for each in puller.remote.survey[0] if each.torch_build == torch_id)
    return next((each for each in having if puller.offer(each).build.torch_build == torch_id), None)
