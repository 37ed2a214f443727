"""The tokens that layouts are written in: one for each coordinate, and one for each element."""

from dataclasses import dataclass

ANSWER_START = "<boxes>"


@dataclass(frozen=True)
class LayoutTokens:
    """`labels` and `limits` give each domain's labels and its most elements. An element is `<label#index>`, from 1."""

    bins: int
    labels: dict[str, list[str]]
    limits: dict[str, int]

    def coordinates(self, axis: str) -> list[str]:
        return [f"<{axis}{position}>" for position in range(self.bins)]

    def elements(self) -> dict[str, list[str]]:
        most: dict[str, int] = {}
        for domain, labels in sorted(self.labels.items()):
            most |= {label: max(most.get(label, 0), self.limits[domain]) for label in labels}
        return {label: [f"<{label}#{index + 1}>" for index in range(count)] for label, count in most.items()}

    def all(self) -> list[str]:
        elements = [token for tokens in self.elements().values() for token in tokens]
        return [ANSWER_START, *self.coordinates("x"), *self.coordinates("y"), *elements]
