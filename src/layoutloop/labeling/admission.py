"""Which of people's labels an evaluator can use. They outlive the data and the models that they were made with."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from layoutloop.layout.samples import Label


def admitted(
    labels: Iterable[Label],
    splits: Mapping[str, str],
    vocabulary: Mapping[str, Sequence[str]],
    limits: Mapping[str, int],
    left_out: Counter[str],
) -> Iterator[Label]:
    """`splits` has today's split of each poster's key. The generator's `vocabulary` and `limits` are by domain."""
    for label in labels:
        layout = label.layout
        if any((splits[key] == "train") != (label.split == "train") for key in label.keys if key in splits):
            left_out["poster_in_another_split"] += 1
        elif unknown := sorted(set(layout.labels) - set(vocabulary.get(layout.domain, ()))):
            left_out[f"generator_never_saw:{layout.domain}:{unknown[0]}"] += 1
        elif len(layout.elements) > limits[layout.domain]:
            left_out["too_many_elements"] += 1
        else:
            yield label
