"""Chooses the steps that stand for a whole build: its generators, and objects of each target."""

import os
import re
from collections import defaultdict
from typing import Dict, Hashable, Iterable, List, Sequence, Set

from graph import Graph, Step
from work import weight

# In the units of work.py. Compiling protoc takes about 2,000, and libtorch_cpu over 40,000.
SMALL_TARGET = 250
BEFORE_A_GENERATOR = 5000
WARNING_FLAG = re.compile(r"(?<!\S)-W(?![alp],)\S+ ?")


def work_of(steps: Iterable[Step]) -> int:
    return sum(weight(step.name) for step in steps if step.compiles)


class Sample:
    def __init__(self, graph: Graph, always: Sequence[str], families: Sequence[str]) -> None:
        self.graph, self.always, self.families = graph, always, families
        self.objects = sorted((step for step in graph.needed if step.compiles), key=str)
        commands = sorted((step for step in graph.needed if step.generates), key=str)
        self.late = {
            step for step in commands if work_of(graph.beneath([step])) > BEFORE_A_GENERATOR
        }
        self.generators = [step for step in commands if step not in self.late]
        self.named = [s for s in graph.needed if any(re.search(each, s.name) for each in always)]
        self._generators_under: Dict[Hashable, List[Step]] = {}
        self.possible = [step for step in self.objects if self.late.isdisjoint(self.before(step))]

    def before(self, step: Step) -> List[Step]:
        """CMake makes some objects wait for whole libraries. They need only the generated files."""
        if not step.compiles:
            return self.graph.before(step)
        key = tuple(step.order_only)
        if key not in self._generators_under:
            under = self.graph.beneath(self.graph.making(step.order_only), self._up_to_a_generator)
            self._generators_under[key] = [each for each in under if each.generates]
        return self.graph.making(step.inputs) + self._generators_under[key]

    def choose(self) -> List[Step]:
        """Call it once the generators have run: an object's cost is the size of its source."""
        families: Dict[Hashable, List[Step]] = defaultdict(list)
        for step in self.possible:
            families[self._family(step)].append(step)
        for step in self.named:
            families.pop(self._family(step), None)
        cheapest = [min(members, key=self.source_size) for members in families.values()]
        return [*self.named, *cheapest, *self._small_targets()]

    def manifest(self, goals: Sequence[Step]) -> str:
        """The graph for ninja, in which each object waits only for what `before` gives."""
        objects = (step for step in self.graph.beneath(goals, self.before) if step.compiles)
        return self.graph.rewritten({step: self.before(step) for step in objects}, goals)

    def source_size(self, step: Step) -> int:
        source = self.graph.folder / step.source
        return source.stat().st_size if source.exists() else 0  # Its generator may have failed.

    def _up_to_a_generator(self, step: Step) -> List[Step]:
        return [] if step.generates else self.graph.before(step)

    def _family(self, step: Step) -> Hashable:
        flags = (step.settings.get(name, "") for name in ("DEFINES", "FLAGS"))
        return (
            step.target,
            os.path.splitext(step.source)[1],
            WARNING_FLAG.sub("", " ".join(flags)).strip(),
            step.source in self.graph.makers,  # Generated code has faults of its own.
            next((each for each in self.families if re.search(each, step.name)), None),
        )

    def _small_targets(self) -> List[Step]:
        made: Set[Step] = set(self.graph.beneath(self.generators))

        def is_small(link: Step) -> bool:
            steps = set(self.graph.beneath([link], self.before))
            return work_of(steps - made) <= SMALL_TARGET and self.late.isdisjoint(steps)

        return [step for step in self.graph.needed if step.links and is_small(step)]
