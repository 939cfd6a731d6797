import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

import relprobe
from relprobe import cli

COMMAND = [sys.executable, "-c", "import sys; from relprobe.cli import main; sys.exit(main())"]
RECORD = {
    "token": ["Zoë", "lives", "in", "Łódź"],
    "h": {"name": "Zoë", "pos": [0, 1]},
    "t": {"name": "Łódź", "pos": [3, 4]},
    "relation": "residence",
}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text((json.dumps(RECORD) + "\n") * 3000)
    return str(path)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "render the book" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numpy", "torch", "pandas", "pydantic", "papermill"}


def test_read_prints_utf8_whatever_the_terminal(file):
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([*COMMAND, "read", file], env=environment).decode()
    assert "Łódź" in output
    assert [json.loads(line)["token"] for line in output.splitlines()] == [RECORD["token"]] * 3000


def test_a_closed_pipe_is_silent(file):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "read", file], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_a_users_fault_is_a_message(tmp_path, capsys):
    assert cli.main(["read", str(tmp_path / "absent.jsonl")]) == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("relprobe: ")
    assert "absent.jsonl" in printed.err


def test_a_change_needs_a_value(capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["run", "sample", "--set", "seed"])
    assert "KEY=VALUE" in capsys.readouterr().err


def test_ctrl_c_says_how_to_resume(monkeypatch, capsys):
    monkeypatch.setattr(cli, "_run", Mock(side_effect=KeyboardInterrupt))
    assert cli.main(["run", "sample"]) == 130
    assert "resume" in capsys.readouterr().err


def test_predict_adds_the_models_answer_to_each_row(model, sample, tmp_path, capfd):
    relprobe.save(model, tmp_path / "model")
    sentences = sample.test[:5]
    (tmp_path / "new.jsonl").write_text(
        "".join(json.dumps({"text": e.marked}) + "\n" for e in sentences)
    )
    assert cli.main(["predict", str(tmp_path / "model"), str(tmp_path / "new.jsonl")]) == 0
    rows = list(map(json.loads, capfd.readouterr().out.splitlines()))
    assert [row["token"] for row in rows] == [list(e.words) for e in sentences]
    assert [row["prediction"] for row in rows] == model.classify(sentences)
    surest = model.probabilities(sentences).max(1)
    assert [row["confidence"] for row in rows] == pytest.approx(surest, abs=1e-4)


def test_predict_takes_a_function_and_the_names_of_its_outputs(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(
        "rows = lambda texts: [[0.25, 0.75]] * len(texts)\n"
        "named = lambda texts: [{'residence': 0.4, 'birthplace': 0.6}] * len(texts)\n"
    )
    Path("one.jsonl").write_text(json.dumps(RECORD))
    Path("rel2id.json").write_text('{"second": 1, "first": 0}')
    assert cli.main(["predict", "own.py:rows", "one.jsonl", "--outputs", "rel2id.json"]) == 0
    assert cli.main(["predict", "own.py:named", "one.jsonl"]) == 0
    rows = map(json.loads, capfd.readouterr().out.splitlines())
    assert [(r["prediction"], r["confidence"]) for r in rows] == [
        ("second", 0.75),
        ("birthplace", 0.6),
    ]
    Path("rel2id.json").write_text('{"first": 1, "second": 2}')
    assert cli.main(["predict", "own.py:rows", "one.jsonl", "--outputs", "rel2id.json"]) == 1
    assert "no name for 0" in capfd.readouterr().err
