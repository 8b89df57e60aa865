"""Reading folded stacks."""

from collections import Counter

from harness import PMUTOP, WORKLOADS, run

FRAMES = WORKLOADS / "frames"


class Stacks:
    def __init__(self, text):
        self.weights = Counter()
        for line in text.splitlines():
            path, weight = line.rsplit(" ", 1)
            self.weights[path + ";"] += int(weight)

    def share(self, *parts):
        """Percent of the weight whose stacks have these runs of frames, in this order."""
        found = 0
        for path, weight in self.weights.items():
            at = 0
            for part in parts:
                at = path.find(f";{part};", at) if at >= 0 else at
            found += weight * (at >= 0)
        return 100 * found / sum(self.weights.values())

    def __repr__(self):
        return "\n".join(f"{weight} {path}" for path, weight in self.weights.most_common(12))


def folded(*parts, **options):
    return Stacks(run(PMUTOP, "--format folded -e cpu-clock -F 2000", *parts, **options).stdout)
