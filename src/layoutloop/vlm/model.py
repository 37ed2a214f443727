"""An image-text-to-text model with the layout tokens: builds its prompts and its batches, saves and loads it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from PIL import Image
from tokenizers import AddedToken
from torch import Tensor
from torch.nn.functional import cross_entropy

from layoutloop.errors import UserError
from layoutloop.layout.geometry import Edges
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.training.examples import Arrays, StoredExamples
from layoutloop.training.runtime import Runtime

ANSWER_START = "<boxes>"


def load_network(source: str | Path, dtype: torch.dtype, revision: str = "main") -> Any:
    """By default, on a GPU, transformers would download kernels from the Hub and run them."""
    from transformers import AutoModelForImageTextToText  # this takes seconds to import

    return AutoModelForImageTextToText.from_pretrained(
        source, revision=revision, dtype=dtype, use_safetensors=True, use_kernels=False
    )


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

    def joined(self, other: "LayoutTokens") -> "LayoutTokens":
        """With the other's domains and labels too, and its limits. The bins stay."""
        domains = sorted(self.labels.keys() | other.labels.keys())
        return LayoutTokens(
            self.bins,
            {name: sorted({*self.labels.get(name, ()), *other.labels.get(name, ())}) for name in domains},
            {name: (self.limits | other.limits)[name] for name in domains},
        )

    def all(self) -> list[str]:
        elements = [token for tokens in self.elements().values() for token in tokens]
        return [ANSWER_START, *self.coordinates("x"), *self.coordinates("y"), *elements]


IGNORED = -100
_INSTRUCTION = "\0"
# A CPU compiles a bf16 kernel for each new shape and keeps it in memory, so shapes should be few.
_LENGTH_STEP = 8
_NEW_TOKEN_NOISE = 0.3

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class TokenizedExample:
    """A prompt, the picture that its image tokens stand for, and what follows it."""

    prompt: list[int]
    picture: Pixels | None
    answer: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.prompt) + len(self.answer)

    def arrays(self) -> Arrays:
        tokens = {"prompt": np.array(self.prompt, dtype=np.int32), "answer": np.array(self.answer, dtype=np.int32)}
        return tokens if self.picture is None else tokens | {"picture": self.picture}


class TokenizedExamples:
    """Those of a training. `build` makes the example of a row."""

    def __init__(self, name: str, count: int, build: Callable[[int], TokenizedExample], runtime: Runtime) -> None:
        self._stored = StoredExamples(
            name, count, lambda row: build(row).arrays(), lambda one: (len(one["prompt"]), len(one["answer"])), runtime
        )
        self.lengths, self.answer_lengths = self._stored.lengths.sum(axis=1), self._stored.lengths[:, 1]

    def at(self, rows: Iterable[int]) -> list[TokenizedExample]:
        found = (self._stored[row] for row in rows)
        return [TokenizedExample(one["prompt"].tolist(), one.get("picture"), one["answer"].tolist()) for one in found]


def answer_log_probs(model: Any, batch: dict[str, Tensor]) -> Float[Tensor, "rows tokens"]:
    """Of the answer tokens in a batch from `LayoutVLM.batch`, 0 elsewhere. Most prompt tokens get no logits."""
    labels = batch["labels"]
    earliest = int((labels != IGNORED).any(dim=0).int().argmax())
    labels = labels[:, (earliest - 1) // _LENGTH_STEP * _LENGTH_STEP + 1 :]
    inputs = {name: tensor for name, tensor in batch.items() if name != "labels"}
    logits = model(**inputs, use_cache=False, logits_to_keep=labels.shape[1] + 1).logits
    return -cross_entropy(logits[:, :-1].flatten(0, 1).float(), labels.flatten(), reduction="none").view_as(labels)


def _add_tokens(model: Any, processor: Any, tokens: LayoutTokens) -> None:
    processor.tokenizer.add_tokens([AddedToken(token, special=True, normalized=False) for token in tokens.all()])
    model.resize_token_embeddings(len(processor.tokenizer), mean_resizing=False)


class LayoutVLM:
    """`pretrained` names the model that it was made from, if any. Every prompt begins with the ids `opening`."""

    def __init__(self, model: Any, processor: Any, tokens: LayoutTokens, picture_size: int, runtime: Runtime) -> None:
        self.model, self.processor, self.tokenizer = model.to(runtime.device), processor, processor.tokenizer
        self.runtime = runtime
        if runtime.device.type == "cpu":
            # PyTorch's fused CPU attention is the slower one at these lengths.
            model.set_attn_implementation("eager")
        id_of = self.tokenizer.convert_tokens_to_ids
        self.pretrained: str | None = None
        self.true_colours, self.opening = False, list[int]()
        self.tokens, self.picture_size = tokens, picture_size
        self.answer_start = id_of(ANSWER_START)
        self.coordinate_ids = np.array([list(map(id_of, tokens.coordinates(axis))) for axis in "xy"])
        self.element_ids = {label: list(map(id_of, names)) for label, names in tokens.elements().items()}
        self.text = lru_cache(maxsize=4096)(self._text)
        self._frames = {with_picture: self._frame(with_picture) for with_picture in (False, True)}

    @classmethod
    def extend(cls, model: Any, processor: Any, tokens: LayoutTokens, size: int, runtime: Runtime) -> "LayoutVLM":
        """Gives the layout tokens to a model that lacks them."""
        from layoutloop.vlm.backbone import start_as_scale  # it imports transformers

        _add_tokens(model, processor, tokens)
        vlm = cls(model, processor, tokens, size, runtime)
        # As transformers has it: the tokenizer's start token, unless the chat template brings it. LLaVA-1.5's does not.
        start = [vlm.tokenizer.bos_token_id]
        if vlm.tokenizer("a")["input_ids"][:1] == start != vlm._frames[False][0][:1]:
            vlm.opening = start
        for axis in vlm.coordinate_ids.tolist():
            start_as_scale(model, axis)
        start_as_scale(model, *vlm.element_ids.values())
        return vlm

    @torch.no_grad()
    def grown(self, wanted: LayoutTokens) -> "LayoutVLM":
        """Takes over the model, with all that it learned. A new element token starts near the likest known ones."""
        tokens, first_new = self.tokens.joined(wanted), len(self.tokenizer)
        _add_tokens(self.model, self.processor, tokens)
        vlm = LayoutVLM(self.model, self.processor, tokens, self.picture_size, self.runtime)
        vlm.pretrained, vlm.true_colours, vlm.opening = self.pretrained, self.true_colours, self.opening
        for table in {self.model.get_input_embeddings().weight, self.model.get_output_embeddings().weight}:
            generator = torch.Generator().manual_seed(self.runtime.seed)
            for label, ids in vlm.element_ids.items():
                own = self.element_ids.get(label, [])
                for index in (index for index, token in enumerate(ids) if token >= first_new):
                    likest = [
                        known[min(index, len(known) - 1)] for known in ([own] if own else self.element_ids.values())
                    ]
                    noise = torch.randn(table.shape[1], generator=generator).to(table)
                    table[ids[index]] = table[likest].mean(dim=0) + _NEW_TOKEN_NOISE * table[likest].std() * noise
        return vlm

    @classmethod
    def load(cls, folder: Path, runtime: Runtime, *, to_train: bool = False) -> "LayoutVLM":
        """Only weights that are to be trained need fp32."""
        from transformers import AutoProcessor
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        manifest, dtype = read_manifest(folder), torch.float32 if to_train else runtime.frozen_dtype
        model = load_network(folder, dtype)
        processor = AutoProcessor.from_pretrained(folder)
        vlm = cls(model, processor, LayoutTokens(**manifest["tokens"]), manifest["picture_size"], runtime)
        vlm.pretrained = manifest["pretrained"]
        vlm.true_colours, vlm.opening = manifest.get("true_colours", False), manifest.get("opening", [])
        return vlm

    def save(self, folder: Path, **entries: Any) -> None:
        self.model.save_pretrained(folder)
        self.processor.save_pretrained(folder)
        entries |= {key: value for key in ("true_colours", "opening") if (value := getattr(self, key))}
        write_manifest(
            folder, tokens=asdict(self.tokens), picture_size=self.picture_size, pretrained=self.pretrained, **entries
        )

    def add_phrases(self, phrases: Iterable[str]) -> None:
        self.tokenizer.add_tokens(list(phrases))
        self.model.resize_token_embeddings(len(self.tokenizer), mean_resizing=False)
        self.text.cache_clear()

    def _text(self, text: str) -> tuple[int, ...]:
        """Text stays text: nothing typed in it becomes an image, stop or layout token."""
        return tuple(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True)["input_ids"])

    def box(self, box: Edges) -> list[int]:
        """Left, top, right and bottom, at least one bin apart."""
        last = self.tokens.bins - 1
        left, top, right, bottom = (min(max(round(edge * last), 0), last) for edge in box.tolist())
        left, top = min(left, last - 1), min(top, last - 1)
        return self.coordinate_ids[[0, 1, 0, 1], [left, top, max(right, left + 1), max(bottom, top + 1)]].tolist()

    def tokenize(self, instruction: list[int], picture: Image.Image | None) -> TokenizedExample:
        """Puts the instruction into the model's chat template."""
        before, after = self._frames[picture is not None]
        pixels = None if picture is None else np.array(picture.resize((self.picture_size, self.picture_size)))
        return TokenizedExample([*self.opening, *before, *instruction, *after], pixels)

    def _frame(self, with_picture: bool) -> tuple[list[int], list[int]]:
        """The ids before and after an instruction. All pictures have one size, and so the same image tokens."""
        content = [{"type": "image"}] * with_picture + [{"type": "text", "text": _INSTRUCTION}]
        chat = self.processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        before, after = chat.split(_INSTRUCTION)
        images = [Image.new("RGB", (self.picture_size, self.picture_size))] if with_picture else None
        opening = self.processor(text=[before], images=images, add_special_tokens=False)["input_ids"][0]
        return list(opening), self.tokenizer(after, add_special_tokens=False)["input_ids"]

    def batch(self, examples: Sequence[TokenizedExample], *, pad_left: bool = False) -> dict[str, Tensor]:
        """On the CPU: the model's inputs, and `labels` that cover the answers only."""
        longest, room = max(map(len, examples)), self.model.config.get_text_config().max_position_embeddings
        if longest > room:
            raise UserError(
                f"a prompt and its answer take {longest:,} tokens, and the model reads {room:,}; lower "
                "generator.copy_tokens, the picture's size, limits.elements or the teachers' max_tokens"
            )
        shape = (len(examples), longest if pad_left else math.ceil(longest / _LENGTH_STEP) * _LENGTH_STEP)
        ids, labels = np.full(shape, self.tokenizer.pad_token_id), np.full(shape, IGNORED)
        attended = np.zeros(shape, dtype=np.int64)
        for row, example in enumerate(examples):
            start = shape[1] - len(example) if pad_left else 0
            end = start + len(example)
            ids[row, start:end], attended[row, start:end] = [*example.prompt, *example.answer], 1
            labels[row, end - len(example.answer) : end] = example.answer
        batch = {
            "input_ids": torch.tensor(ids),
            "attention_mask": torch.tensor(attended),
            "labels": torch.tensor(labels),
        }
        if pictures := [example.picture for example in examples if example.picture is not None]:
            batch |= self.processor.image_processor(pictures, do_resize=False, return_tensors="pt")
        return batch
