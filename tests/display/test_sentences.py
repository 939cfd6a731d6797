from dataclasses import replace
from html.parser import HTMLParser
from unittest.mock import Mock

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

import relprobe
from relprobe.analysis.salience import Salience
from relprobe.attacks.recipes import RECIPES
from relprobe.data.variants import renamed
from relprobe.display.browser import failure_table
from relprobe.display.explorer import explorer, playground
from relprobe.display.prose import plain

HOSTILE = '<script>"x"</script>'
TAGS = {"div", "span", "sub", "b", "ins", "ruby", "rt"}
TEXT = "<e1>Tarn Press</e1> was founded by <e2>Mira Holt</e2>."


def text_and_tags(html):
    text, tags, parser = [], set(), HTMLParser()
    parser.handle_data, parser.handle_starttag = text.append, lambda tag, _: tags.add(tag)
    parser.feed(html)
    return "".join(text), tags


@pytest.fixture
def victim():
    def predict(texts):
        return [[0.9, 0.1] if "founded" in text else [0.2, 0.8] for text in texts]

    return relprobe.FunctionModel(predict, [HOSTILE, "other"])


def test_each_result_displays_its_words_and_labels_as_text(victim):
    example = relprobe.Example(("A", HOSTILE, "founded", "B"), (0, 1), (3, 4))
    [attempt] = relprobe.attack(
        victim, [example], settings=relprobe.Attack(rules="paper", similarity=0)
    )
    for result in victim.predict(example), attempt, *relprobe.explain(victim, [example]):
        text, tags = text_and_tags(result._repr_html_())
        assert text.count(HOSTILE) >= 2 and tags <= TAGS


@pytest.mark.parametrize("text", [HOSTILE, "*a* _b_ `c` [d](e) &amp; \\ | # $x$ {ref}`y`", "é 中"])
def test_plain_text_survives_markdown(text):
    assert text_and_tags(MarkdownIt().render(plain(text))) == (text + "\n", {"p"})


def test_the_playground_predicts_explains_attacks_and_reports_bad_input(victim):
    widget = playground(
        victim, TEXT, [RECIPES["pwws"]], relprobe.Attack(rules="paper", similarity=0)
    )
    _, box, row, result = widget.children
    for button, expected in zip(row.children, ["90.0%", "occlusion", "founded → "], strict=False):
        button.click()
        assert expected in result.value
    box.value = "<e1>Tarn Press was founded."
    row.children[0].click()
    assert "&lt;e1&gt;" in result.value and "90.0%" not in result.value


def test_lists_sentences_and_models_display_as_cards(victim, sample):
    rules = relprobe.Attack(similarity=0)
    lists = (
        relprobe.attack(victim, [TEXT] * 12, "pwws", rules),
        relprobe.explain(victim, [TEXT] * 12),
    )
    for results in *lists, sample.test[:12]:
        assert isinstance(results, list)
        text, tags = text_and_tags(results._repr_html_())
        assert text.count("]head") >= 10 and "and 2 more" in text and tags <= TAGS
    assert "[Tarn Press]head" in text_and_tags(relprobe.parse(TEXT)._repr_html_())[0]
    assert HOSTILE in text_and_tags(victim._repr_html_())[0]
    assert len(repr(sample)) < 100


def test_a_string_or_a_single_sentence_will_do(victim):
    example, rules = relprobe.parse(TEXT), relprobe.Attack(similarity=0)
    for given in TEXT, example, [TEXT]:
        assert relprobe.attack(victim, given, "pwws", rules) == relprobe.attack(
            victim, [example], "pwws", rules
        )
        assert relprobe.explain(victim, given) == relprobe.explain(victim, [example])
        assert victim.classify(given) == [victim.predict(TEXT).label] == [HOSTILE]
    with pytest.raises(relprobe.RelprobeError, match="Expected a sentence, but got a dict"):
        relprobe.explain(victim, [{"text": TEXT}])
    with pytest.raises(relprobe.RelprobeError, match="takes one sentence"):
        victim.predict([example])


def test_an_unchanged_sentence_is_not_called_adversarial(victim):
    [attempt] = relprobe.attack(victim, TEXT, "pwws", relprobe.Attack(similarity=0, budget=1))
    text, _ = text_and_tags(attempt._repr_html_())
    assert "Adversarial" not in text and "stopped after 1 query" in text and text.count("Holt") == 1


def test_salience_is_written_on_one_scale_in_tags_that_need_no_style(victim):
    [attempt] = relprobe.attack(victim, TEXT, "pwws", relprobe.Attack(rules="paper", similarity=0))
    before = Salience(attempt.original, "other", "m", [9, 9, 1, 2, 0, 9, 9, 0])
    after = Salience(attempt.final, "other", "m", [9, 9, 1, 4, 0, 9, 9, 0])
    card = BeautifulSoup(attempt.html(before, after), "html.parser")
    assert [int(number.text) for number in card("rt")] == [25, 50, 0, 0, 25, 100, 0, 0]
    assert [word.text for word in card("ins")] == ["founded", attempt.final.words[3]]
    assert "Entities are left out" in card.text and not card.select("b rt")


def test_a_listed_failure_gives_away_no_name_and_no_sentence(victim, sample):
    original = next(e for e in sample.test if "founded" in e.words)
    [tested] = relprobe.check(victim, [replace(original, label=HOSTILE)], "capitals")
    variants = {
        f"{len(original.context) - 1} of {len(original.words)} words changed": tested.final,
        "other names": renamed(original, [("Zed",), ("Yon",)]),
        "head and tail exchanged": original.exchanged(),
        "founded → made": original.swap(original.words.index("founded"), "made"),
        "+ Or so .": replace(original, words=(*original.words, "Or", "so", ".")),
    }
    attempts = [replace(tested, original=original, final=final) for final in variants.values()]
    table = failure_table(attempts, sample, sentences=False)
    assert list(table.change) == list(variants) and "sentence" not in table
    assert set(table["index"]) == {sample.test.index(original)}
    assert failure_table(attempts, sample, sentences=True).sentence[0] == tested.final.marked


def test_the_playground_recovers_from_an_interrupt(victim):
    victim.function = Mock(side_effect=KeyboardInterrupt)
    _, _, row, result = playground(victim, TEXT, [RECIPES["pwws"]], relprobe.Attack()).children
    row.children[0].click()
    assert "Interrupted" in result.value


def test_the_explorer_needs_no_script():
    html = explorer([(HOSTILE, "<div>one</div>"), ("b", "<div>two</div>")]).data
    assert text_and_tags(html) == (f"{HOSTILE}onebtwo", {"div", "details", "summary"})
    assert " on" not in html
