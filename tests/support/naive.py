"""A matcher that is as plain as can be, and shares nothing with the core."""

from collections import Counter
from dataclasses import dataclass


@dataclass
class Step:
    name: str
    values: list
    """For each of a0 to a3 and exit, a list of (low, high); empty if it is free."""
    address: str | None
    least: int
    most: int
    full: bool
    successors: list
    """Indices of steps, and "end"."""

    def takes(self, call):
        return (
            call.name == self.name
            and self.address in (None, call.address)
            and all(
                not ranges or any(low <= value <= high for low, high in ranges)
                for ranges, value in zip(self.values, call.values, strict=True)
            )
            and (self.full or not call.path)
        )


@dataclass
class Template:
    start: list
    steps: list
    length: int
    longest_us: int

    def paths(self, calls, successors):
        """Every way through, by trying them all."""
        if not calls:
            return [[]] if "end" in successors else []
        return [
            [index, *rest]
            for index in successors
            if index != "end" and self.steps[index].takes(calls[0])
            for rest in self.paths(calls[1:], self.steps[index].successors)
        ]

    def accepts(self, calls):
        if len(calls) > self.length or sum(call.gap for call in calls) // 1000 > self.longest_us:
            return False
        return any(
            all(self.steps[i].least <= n <= self.steps[i].most for i, n in Counter(path).items())
            for path in self.paths(calls, self.start)
        )

    def text(self):
        def targets(successors):
            return " ".join(s if s == "end" else f"s{s}" for s in successors)

        lines = [f"length ..{self.length}", f"duration ..{self.longest_us}us"]
        lines.append(f"start -> {targets(self.start)}")
        for index, step in enumerate(self.steps):
            words = [f"s{index}:", step.name, f"times={step.least}..{step.most}"]
            for field, ranges in zip(("a0", "a1", "a2", "a3", "exit"), step.values, strict=True):
                words += [f"{field}=" + "|".join(f"{a}..{b}" for a, b in ranges)] if ranges else []
            words += [f"addr={step.address or '*'}"] if step.address != "" else []
            lines.append(" ".join([*words, *["full"] * step.full, "->", targets(step.successors)]))
        return "\n".join(lines)
