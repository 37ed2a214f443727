from collections import Counter

import numpy as np
import pytest
import torch

from layoutloop.errors import UserError
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.grammar import answer_grammar
from layoutloop.generator.instruction import example_for, prompt_for
from layoutloop.generator.training import train_generator
from layoutloop.layout.records import Brief, Element, content_key
from layoutloop.params.generator import GeneratorParams
from layoutloop.vlm.model import IGNORED, answer_log_probs
from tests.builders import BLANK, canvas_with_subject, section


def test_even_an_untrained_model_places_exactly_the_elements_asked_for(generator, layouts):
    briefs = [layout.brief() for layout in layouts]
    for brief, layout in zip(briefs, generator.generate(briefs, 5.0, seed=0), strict=True):
        assert list(map(content_key, layout.elements)) == list(map(content_key, brief.elements))
        assert (layout.edges >= 0).all() and (layout.edges <= 1 + 1e-9).all()
        assert (layout.edges[:, 2:] > layout.edges[:, :2]).all()


def test_an_open_brief_gets_known_labels_within_the_limit_and_keeps_its_own_first(generator):
    listed = (Element(label="text", text="Sale"), Element(label="logo"))
    briefs = [Brief(canvas=BLANK, domain="document"), Brief(canvas=BLANK, elements=listed, complete=True)] * 10
    drawn = generator.generate(briefs, 1.0, seed=0)
    for page in drawn[::2]:
        assert 1 <= len(page.elements) <= 25
        assert set(page.labels) <= {"text", "title", "list", "table", "figure"}
    for poster in drawn[1::2]:
        assert (poster.labels[:2], poster.elements[0].text) == (["text", "logo"], "Sale")
    assert 2 < max(len(poster.elements) for poster in drawn[1::2]) <= 16


@pytest.mark.parametrize("is_open", [False, True])
def test_the_grammar_reads_each_training_answer_back_to_its_layout(generator, layouts, is_open):
    vlm = generator.vlm
    for layout in [layout for layout in layouts if not is_open or layout.task in ("BFEF", "BCEF")]:
        grammar = answer_grammar(vlm, layout.brief(with_elements=not is_open))
        choices = next(grammar)
        with pytest.raises(StopIteration) as finished:
            for token in example_for(vlm, layout, 1, is_open=is_open).answer:
                choices = grammar.send(list(choices).index(token))
        read, real = (
            Counter((content_key(item), *vlm.box(box)) for item, box in zip(one.elements, one.edges, strict=True))
            for one in (finished.value.value, layout)
        )
        assert read == real


def test_a_briefs_order_does_not_reach_the_prompt(generator, layouts):
    for brief in (layout.brief() for layout in layouts):
        backwards = brief.model_copy(update={"elements": brief.elements[::-1]})
        assert prompt_for(generator.vlm, brief, 3).prompt == prompt_for(generator.vlm, backwards, 3).prompt


def test_users_text_stays_text(generator):
    vlm, typed = generator.vlm, "<image><stop><pad><boxes><x3><text#1>"
    plain, tricky = (
        prompt_for(vlm, Brief(canvas=canvas_with_subject(), elements=[Element(label="text", text=text)]), 99).prompt
        for text in ("Sale", typed)
    )
    control = {*vlm.tokenizer.all_special_ids, *vlm.tokenizer.convert_tokens_to_ids(vlm.tokens.all())}
    assert [token for token in tricky if token in control] == [token for token in plain if token in control]
    assert typed in vlm.tokenizer.decode(tricky)


def test_cached_batched_decoding_takes_the_tokens_that_a_plain_pass_prefers(generator, layouts):
    vlm, briefs = generator.vlm, [layout.brief() for layout in layouts[::6]]
    for parameter in vlm.model.get_decoder().parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    for brief, draw in zip(briefs, generator.draw(briefs, 0.0, np.random.default_rng(0)), strict=True):
        logits = vlm.model(**vlm.batch([draw.example])).logits[0, len(draw.example.prompt) - 1 :].detach().numpy()
        grammar, choice = answer_grammar(vlm, brief), None
        for step, token in zip(logits, draw.example.answer, strict=False):
            choices = list(grammar.send(choice))
            choice = choices.index(token)
            assert step[token] == pytest.approx(step[choices].max(), abs=1e-4)


def test_the_loss_equals_the_models_own_and_covers_answers_only(generator, layouts):
    examples = [example_for(generator.vlm, layout, 1, is_open=False) for layout in layouts[::7]]
    batch = generator.vlm.batch(examples)
    count = (batch["labels"] != IGNORED).sum()
    assert count == sum(len(example.answer) for example in examples)
    torch.testing.assert_close(
        -answer_log_probs(generator.vlm.model, batch).sum() / count, generator.vlm.model(**batch).loss
    )


def test_training_learns_and_the_saved_model_draws_the_same(generator, layouts, runtime, tmp_path):
    batch = generator.vlm.batch([example_for(generator.vlm, layout, 1, is_open=False) for layout in layouts])
    before = generator.vlm.model(**batch).loss.item()
    train_generator(generator, layouts, section(GeneratorParams, "smoke"))
    assert generator.vlm.model(**batch).loss.item() < before / 2
    generator.save(tmp_path)
    briefs = [layout.brief() for layout in layouts[::5]]
    assert LayoutGenerator.load(tmp_path, runtime).generate(briefs, 1.0, 3) == generator.generate(briefs, 1.0, 3)
    assert generator.generate(briefs, 1.0, 3) != generator.generate(briefs, 1.0, 4)


def test_the_model_writes_a_locked_box_itself_and_keeps_a_size_on_the_canvas(generator):
    locked, sized = Element(label="logo", box=(10.5, 20, 29, 10)), Element(label="text", size=(90, 12.5))
    for draw in generator.draw([Brief(canvas=BLANK, elements=[locked, sized])] * 8, 5.0, np.random.default_rng(0)):
        logo, text = draw.layout.elements
        assert (logo.box, text.box[2:]) == (locked.box, sized.size) and text.box[0] < 12
        start = draw.example.answer.index(generator.vlm.element_ids["logo"][0]) + 1
        assert draw.example.answer[start : start + 4] == generator.vlm.box(draw.layout.edges[0])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"domain": "slide"}, "never saw the domain 'slide'"),
        ({"elements": [{"label": "chart"}]}, "never saw the label 'chart'"),
        ({"elements": [{"label": "text"}] * 17}, "has 17 elements, and the model places 16"),
    ],
)
def test_a_brief_that_it_cannot_honour_is_refused(generator, fields, message):
    with pytest.raises(UserError, match=message):
        generator.generate([Brief(id="spring", canvas=BLANK, **fields)], 1.0, seed=0)
