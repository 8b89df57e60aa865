"""Prints figures beside their targets."""


class Scores:
    def __init__(self):
        self.missed = 0

    def verdict(self, met, target):
        self.missed += not met
        return f"target {target}: {'met' if met else 'MISSED'}"

    def ratio(self, what, ours, theirs, unit, target=None, rival="perf"):
        """`target` is how many times smaller ours must be."""
        verdict = self.verdict(ours * target <= theirs, f"1/{target}") if target else ""
        figures = f"pmutop {ours:8.3f} {unit:3} {rival} {theirs:8.3f} {unit:3}"
        print(f"{what:44} {figures} 1/{theirs / ours:<6.1f} {verdict}", flush=True)

    def beside_best(self, what, ours, by_rival, unit, target=None):
        rival = min(by_rival, key=by_rival.get)
        self.ratio(what, ours, by_rival[rival], unit, target, rival)

    def figure(self, what, value, unit, at_least=None, at_most=None):
        verdict = ""
        if at_least is not None:
            verdict = self.verdict(value >= at_least, f">= {at_least}")
        if at_most is not None:
            verdict = self.verdict(value <= at_most, f"<= {at_most}")
        print(f"{what:44} pmutop {value:8.3f} {unit:30} {verdict}", flush=True)
