"""The audit, on models whose failures are known by hand."""

import json
import subprocess

import pandas as pd
import pytest

import relprobe
from relprobe import Attack, LabelModel, RelprobeError
from relprobe.analysis.intervals import Interval, shift
from relprobe.cli import main
from relprobe.data.settings import Data
from relprobe.display.tables import latex
from relprobe.models.function import UNLISTED
from relprobe.runs.advice import repair_command
from relprobe.runs.audit import audit_settings
from relprobe.runs.parameters import load_settings
from relprobe.runs.settings import OwnModel

FOUNDED, OWNED = "<b>founded</b>", "=owned"
MODELS = f"""
def careful(texts):
    return [{{{FOUNDED!r} if "founded" in t.lower() else {OWNED!r}: 1}} for t in texts]

def chatty(texts):
    labels = [{FOUNDED.upper()!r} if "founded" in t else {OWNED!r} for t in texts]
    return ["I cannot read capitals" if "WAS" in t else y for t, y in zip(texts, labels)]
"""


def test_two_models_are_audited_side_by_side(tmp_path, monkeypatch, tiny_judge, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models.py").write_text(MODELS)
    rows = [
        (f"<e1>Firm{i}</e1> was {verb} by the famous <e2>Holt</e2>.", label)
        for i in range(10)
        for verb, label in (("founded", FOUNDED), ("owned", OWNED))
    ]
    pd.DataFrame(rows, columns=["sentence", "label"]).to_csv("held.csv", index=False)
    changes = {"judge": tiny_judge, "fit": -12, "similarity": 0, "tests": "[capitals, seen names]"}
    changes["protected"] = "[founded, owned]"
    command = ["audit", "held.csv", "--model", "models.py:careful", "--model", "models.py:chatty"]
    command += [word for k, v in changes.items() for word in ("--set", f"attack.{k}={v}")]
    assert main([*command, "--fail-above", "5%", "--out", "out"]) == 3
    said = capfd.readouterr()
    assert "100.0% is above 5.0%" in said.err and "chatty will be asked about up to" in said.err

    rates = pd.read_csv("out/tables/audit_failure_rates.csv").set_index(["model", "test"]).fails
    assert rates.to_dict() == {
        ("careful", "synonym"): 0,
        ("chatty", "synonym"): 0,
        ("careful", "capitals"): 0,
        ("chatty", "capitals"): 1,
    }
    differences = pd.read_csv("out/tables/audit_differences.csv").set_index("measure").difference
    assert differences.to_dict() == {"accuracy": 0, "fails: synonym": 0, "fails: capitals": 1}
    failures = relprobe.read("out/failures.jsonl")
    assert len(failures) == 20 and {e.label for e in failures} == {FOUNDED, OWNED}
    page = (tmp_path / "out/audit.html").read_text(encoding="utf-8")
    assert "<svg" in page and UNLISTED in page and "<strong>held</strong>" in page
    assert "cannot train a function" in page and "pipeline" not in page and "Wiki80" not in page
    assert FOUNDED not in page and "<script" not in page and str(tmp_path) not in page
    assert json.loads((tmp_path / "out/summary.json").read_text())["highest_failure_rate"] == 1

    (tmp_path / "bad.csv").write_text("sentence,label\n<e1>Firm,x\n")
    assert main(["audit", "bad.csv", "--model", "models.py:careful", "--out", "out"]) == 1
    assert f"relprobe: {tmp_path / 'bad.csv'}, line 2" in capfd.readouterr().err
    assert (tmp_path / "out/audit.html").read_text(encoding="utf-8") == page


def test_a_label_model_is_asked_once_about_a_sentence():
    asked = []

    def function(texts):
        asked.extend(texts)
        return [text.split()[-1] + "\n" for text in texts]

    model = LabelModel(function, ["yes", "no", "No"])
    assert model.classify(["a YES", "a No", "a no", "a maybe"] * 2)[:4] == [
        "yes",
        "No",
        "no",
        UNLISTED,
    ]
    assert model.classify(["a no"]) == ["no"] and len(asked) == 4
    with pytest.raises(RelprobeError, match="as many strings"):
        LabelModel(lambda texts: [], ["yes"]).classify(["a"])


def test_a_paired_difference_is_never_certain():
    # By hand: the centre is 4/12, and the variance (6/12 - 1/9) / 12.
    assert shift([True] * 7 + [False] * 3, [True] * 3 + [False] * 7) == pytest.approx(
        (0.4, -0.0195, 0.6862), abs=1e-4
    )
    assert shift([True] * 26, [True] * 26) == pytest.approx((0, -0.099, 0.099), abs=1e-3)


def test_the_repair_command_reads_the_data_as_the_audit_did(tmp_path):
    train, test = tmp_path / "it's $(mine); a.csv", tmp_path / "held: #1.csv"
    options = {"label_map": {"1": "a 'b'", "0": "né"}, "negative": "", "skip_bad_rows": True}
    data, model = Data(source=str(train), test=str(test), **options), OwnModel(source="wiki80")
    rules = Attack(protected=["no", "`born` in"], marks=str(tmp_path / "marks.csv"))
    echo = f"relprobe() {{ printf '%s\\0' \"$@\"; }}; {repair_command(data, model, rules)}"
    words = subprocess.check_output(["sh", "-c", echo], text=True).split("\0")[:-1]
    assert words[:4] == ["repair", str(train), "--model", "wiki80"] and {*words[4::2]} == {"--set"}
    changes = dict(word.split("=", 1) for word in words[5::2])
    found = load_settings({"data": words[1]}, changes)
    assert (found.data, found.attack.narrowed(Attack)) == ([data], rules)
    assert str(tmp_path) not in repair_command(data, model, rules, folders=False)


def test_text_stays_text_in_latex():
    table = pd.DataFrame({"a_b": ["[x] \\input{y} & 5%\n~<"], "rate": [Interval(0.5, 0.25, 1)]})
    assert latex(table).splitlines()[2:5:2] == [
        r"a\_b & rate \\",
        r"{[}x{]} \textbackslash{}input\{y\} \& 5\% \textasciitilde{}\textless{} & "
        r"50.0\% (25.0\% to 100.0\%) \\",
    ]


def test_arguments_that_do_not_fit_together_are_refused():
    with pytest.raises(RelprobeError, match="one --template for each"):
        audit_settings(["a.csv"], ["m", "n"], ["tags"])
    with pytest.raises(RelprobeError, match="its own training split"):
        audit_settings(["wiki80"], ["m"], train="a.csv")
