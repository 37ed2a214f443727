"""The evaluator of Uni-Layout 4.3.2: a vision-language model with a classification head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy.typing import NDArray
from PIL import Image
from safetensors.torch import load_model, save_model
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from layoutloop.batching import batches_of, padded
from layoutloop.evaluator.ensemble import DRAWING, Ensemble
from layoutloop.evaluator.features import Effects
from layoutloop.evaluator.processor import geometry_prompt, visualise
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Reasoning
from layoutloop.store.manifest import read_manifest
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import IGNORED, LayoutVLM, TokenizedExample

HEAD_FILE = "head.safetensors"
_BATCH_SIZE = 48
_LONGEST_REASONING = 512


class EvaluatorNetwork(nn.Module):
    accepts_loss_kwargs = False  # tells Trainer that the loss is already a mean

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.head = nn.Linear(model.config.get_text_config().hidden_size, 2, device=model.device)

    def forward(
        self,
        prompt_ends: Int[Tensor, "rows"],
        labels: Int[Tensor, "rows tokens"],
        qualified: Tensor | None = None,
        weights: Float[Tensor, "rows"] | None = None,
        words_a_part: Float[Tensor, ""] | None = None,
        **inputs: Any,
    ) -> dict[str, Tensor]:
        """Eq. 4, and with `qualified` Eq. 5. The head reads the last prompt token, which no reasoning can reach.

        `weights` scale each row's share of both losses. `words_a_part` is the mean length of the reasoning in a batch's
        parts, with which their losses average to that of the whole.
        """
        hidden = self.model.base_model(**inputs, use_cache=False).last_hidden_state
        logits: Float[Tensor, "rows 2"] = self.head(hidden[torch.arange(len(hidden)), prompt_ends]).float()
        if qualified is None:
            return {"logits": logits}
        reasoned = labels[:, 1:] != IGNORED
        words = self.model.get_output_embeddings()(hidden[:, :-1][reasoned]).float()
        targets = labels[:, 1:][reasoned]
        if weights is None:
            on_verdicts, on_words = cross_entropy(logits, qualified), cross_entropy(words, targets, reduction="sum")
        else:
            on_verdicts = (weights * cross_entropy(logits, qualified, reduction="none")).mean()
            on_words = weights[:, None].expand_as(reasoned)[reasoned] @ cross_entropy(words, targets, reduction="none")
        count = reasoned.sum().clamp(min=1) if words_a_part is None else words_a_part
        return {"loss": on_verdicts + on_words / count, "logits": logits}


@dataclass(frozen=True)
class LayoutEvaluator:
    """Without an `ensemble` it is the paper's: the vision-language model alone.

    One from release 0.2.0 or before never `sees_styles`.
    """

    vlm: LayoutVLM
    network: EvaluatorNetwork
    marks: Sequence[str]
    ensemble: Ensemble | None = None
    sees_styles: bool = True

    @classmethod
    def load(cls, folder: Path, runtime: Runtime, *, to_train: bool = False) -> "LayoutEvaluator":
        vlm = LayoutVLM.load(folder, runtime, to_train=to_train)
        network = EvaluatorNetwork(vlm.model)
        load_model(network.head, folder / HEAD_FILE)
        manifest = read_manifest(folder)
        ensemble = Ensemble.load(folder, manifest["ensemble"]) if "ensemble" in manifest else None
        return cls(vlm, network.eval(), manifest["marks"], ensemble, manifest.get("sees_styles", False))

    @property
    def sees_flat(self) -> bool:
        """Whether it can judge a flat picture."""
        return bool(self.ensemble and self.sees_styles and DRAWING in self.ensemble.stack.weights)

    def save(self, folder: Path, **entries: Any) -> None:
        entries |= {"ensemble": self.ensemble.save(folder)} if self.ensemble else {}
        self.vlm.save(folder, marks=list(self.marks), sees_styles=self.sees_styles, **entries)
        save_model(self.network.head, str(folder / HEAD_FILE))

    def tokenize(self, layout: Layout, rendering: Image.Image | None = None) -> TokenizedExample:
        size, true_colours = self.vlm.picture_size, self.vlm.true_colours
        picture = rendering or visualise(layout, size, self.marks, true_colours, sees_styles=self.sees_styles)
        return self.vlm.tokenize(geometry_prompt(self.vlm, layout, self.marks), picture)

    def batch(self, examples: Sequence[TokenizedExample]) -> dict[str, Tensor]:
        ends = torch.tensor([len(example.prompt) - 1 for example in examples])
        return {**self.vlm.batch(examples), "prompt_ends": ends}

    def score(
        self,
        layouts: Sequence[Layout],
        for_vlm: Callable[[Layout], Layout] = lambda layout: layout,
        effects: Sequence[Effects] = (),
    ) -> NDArray[np.float64]:
        """The probability that each is qualified: the paper's Layout Reward. `for_vlm` adapts one to that model.

        `effects` has a list for each, which gets the features that moved it most.
        """

        def of_vlm(some: Sequence[Layout]) -> NDArray[np.float64]:
            return self.log_odds(list(map(for_vlm, some)))

        return expit(self.ensemble.log_odds(layouts, of_vlm, effects) if self.ensemble else of_vlm(layouts))

    def log_odds(self, layouts: Sequence[Layout]) -> NDArray[np.float64]:
        """Of the vision-language model."""
        examples = [self.tokenize(layout) for layout in layouts]
        runtime, scores = self.vlm.runtime, np.empty(len(layouts))
        for rows in batches_of(list(map(len, examples)), _BATCH_SIZE):  # padding would change a score's rounding
            batch = runtime.on_device(self.batch([examples[row] for row in padded(rows)]))
            with torch.inference_mode(), runtime.sampling_precision():
                logits = self.network(**batch)["logits"][: len(rows)]
            scores[rows] = (logits[:, 1] - logits[:, 0]).cpu().numpy()
        return scores

    def explain(self, layout: Layout) -> dict[str, str]:
        """The four stages of reasoning, as the language head writes them. The head's score does not depend on them."""
        tokenizer = self.vlm.tokenizer
        inputs = self.vlm.runtime.on_device(self.vlm.batch([self.tokenize(layout)], pad_left=True))
        del inputs["labels"]
        ends = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
        with torch.inference_mode():
            written = self.vlm.model.generate(
                **inputs, **ends, max_new_tokens=_LONGEST_REASONING, do_sample=False, use_cache=True
            )
        return Reasoning.stages_in(
            tokenizer.decode(written[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        )
