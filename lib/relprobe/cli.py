"""The `relprobe` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import errno
import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from relprobe.errors import RelprobeError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        status = arguments.command(arguments)
        sys.stdout.flush()
    except RelprobeError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return _fail("interrupted. Repeat the command to resume.", status=130)
    except BrokenPipeError:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return _fail(
                f"the disk is full ({error}). Free some space, or move the run with --out or the "
                "cache with RELPROBE_CACHE, and repeat the command. Finished stages are kept."
            )
        return _fail(str(error))
    return status or 0


def _fail(message: str, status: int = 1) -> int:
    print(f"relprobe: {message}", file=sys.stderr)
    return status


def _run(arguments: argparse.Namespace) -> None:
    from relprobe.runs.execute import run

    print(run(arguments.params, dict(arguments.changes), arguments.only, arguments.out))


def _audit(arguments: argparse.Namespace) -> int:
    from relprobe.runs.audit import audit_settings
    from relprobe.runs.report import report

    models = arguments.models, arguments.template, arguments.outputs
    options = _reading(arguments)
    settings = audit_settings(
        arguments.data, *models, arguments.train, arguments.sentences, **options
    )
    page, metrics = report("audit", settings, dict(arguments.changes), arguments.out)
    worst = metrics.get("highest_failure_rate")
    print(page)
    if arguments.fail_above is None:
        return 0
    if worst is None:
        return _fail("no answer was right and could be tested, so there is no failure rate.", 3)
    if worst > arguments.fail_above:
        return _fail(f"a failure rate of {worst:.1%} is above {arguments.fail_above:.1%}.", 3)
    return 0


def _repair(arguments: argparse.Namespace) -> None:
    from relprobe.runs.repair import repair_settings
    from relprobe.runs.report import report

    params = repair_settings(
        arguments.data, arguments.model, arguments.test, arguments.sentences, **_reading(arguments)
    )
    page, _ = report("repair", params, dict(arguments.changes), arguments.out)
    print(page, page.parent / "models" / "repaired", sep="\n")


def _read(arguments: argparse.Namespace) -> None:
    from relprobe.data import read

    options = _reading(arguments)
    for example in read(arguments.file, require_labels=not arguments.unlabelled, **options):
        _print_row(example.to_record())


def _reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that `_add_reading` offers, as keywords of `read`."""
    options = ("ends", "negative", "skip_bad_rows", "both_orders")
    renamed = {"label_map": dict(arguments.renames) or arguments.label_map}
    return renamed | {name: getattr(arguments, name) for name in options}


def _print_row(row: dict[str, Any]) -> None:
    sys.stdout.buffer.write((json.dumps(row, ensure_ascii=False) + "\n").encode("utf-8"))


def _predict(arguments: argparse.Namespace) -> None:
    from relprobe.data import read

    examples = read(arguments.file, require_labels=False, **_reading(arguments))
    from relprobe.runs.experiments import open_model  # after the file's faults: it takes seconds
    from relprobe.runs.parameters import load_settings, model_settings

    entry = model_settings(arguments.model, arguments.template, arguments.outputs)
    [own] = load_settings({"model": entry}).model or []
    model = open_model(own, sorted({example.label for example in examples} - {""}), examples)
    for start in range(0, len(examples), 2000):
        part = examples[start : start + 2000]
        for example, row in zip(part, model.probabilities(part), strict=True):
            answer = {"prediction": model.labels[row.argmax()], "confidence": round(row.max(), 4)}
            _print_row(example.to_record() | answer)


def _score(arguments: argparse.Namespace) -> None:
    from relprobe.contributions import score_folders, total

    papers = score_folders(
        arguments.gold, arguments.predicted, arguments.topics, arguments.only_predicted
    )
    print(json.dumps(total(papers.values()).f1(), indent=2))


def _extract(arguments: argparse.Namespace) -> None:
    from relprobe.manuscripts.extracting import extract_command

    extract_command(arguments.papers, arguments.run, arguments.outputs)


def _change(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, got {text!r}")
    return key.strip(), value


def _rate(text: str) -> float:
    rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= rate <= 1:
        raise argparse.ArgumentTypeError(f"expected a share such as 0.05 or 5%, got {text!r}")
    return rate


def _add_changes(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--set",
        dest="changes",
        metavar="KEY=VALUE",
        type=_change,
        action="append",
        default=[],
        help="change a setting, with dots between the levels of its key; may be repeated",
    )


def _add_data_file(command: argparse.ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE", help="a data file or a BRAT folder, in any format")
    _add_reading(command)


def _add_reading(command: argparse.ArgumentParser) -> None:
    labels = command.add_mutually_exclusive_group()
    labels.add_argument(
        "--label-map", metavar="FILE", help="label names: one a line from label 0 on, or JSON"
    )
    labels.add_argument(
        "--label",
        dest="renames",
        metavar="OLD=NEW",
        type=_change,
        action="append",
        default=[],
        help="rename one label; may be repeated",
    )
    command.add_argument(
        "--ends",
        choices=["inclusive", "exclusive"],
        help="what an entity's end position means, where the file does not show it",
    )
    command.add_argument(
        "--negative",
        metavar="LABEL",
        help="the label that means no relation; '' leaves out a document's unrelated pairs",
    )
    command.add_argument(
        "--both-orders", action="store_true", help="give a document's unrelated pairs in both"
    )
    command.add_argument(
        "--skip-bad-rows", action="store_true", help="leave out and count unreadable rows"
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="relprobe", description="Train, attack and explain relation extractors."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    about = "run the chapters and render the book"
    run = commands.add_parser("run", help=about, description=about)
    run.set_defaults(command=_run)
    run.add_argument("params", metavar="PARAMS", help="a YAML file, or a profile such as sample")
    run.add_argument("--only", metavar="CHAPTER", help="one chapter, by number or name")
    _add_changes(run)
    run.add_argument("--out", metavar="DIR", help="the run folder (default: runs/<name>)")

    about = "test trained models on your data, and write one page of their failures"
    audit = commands.add_parser("audit", help=about, description=about)
    audit.set_defaults(command=_audit)
    audit.add_argument(
        "data",
        metavar="DATA",
        nargs="+",
        help="a test file, a folder of splits or a named data set",
    )
    audit.add_argument(
        "--model",
        dest="models",
        metavar="MODEL",
        action="append",
        required=True,
        help="a shipped or saved model, a Hugging Face classifier or file.py:name; may be repeated",
    )
    audit.add_argument("--train", metavar="FILE", help="the data that the models learnt from")
    audit.add_argument(
        "--template",
        action="append",
        default=[],
        help="a Hugging Face classifier's input form; give one for each --model, or auto",
    )
    audit.add_argument(
        "--outputs",
        metavar="FILE",
        action="append",
        default=[],
        help="a model's labels, one a line in its order, or JSON; one for each --model, or auto",
    )
    audit.add_argument(
        "--sentences", metavar="N", type=int, default=1000, help="how many to test (default: 1000)"
    )
    audit.add_argument(
        "--fail-above",
        metavar="RATE",
        type=_rate,
        help="exit with status 3 if any test breaks more than this share of right answers",
    )
    _add_reading(audit)
    _add_changes(audit)
    audit.add_argument("--out", metavar="DIR", help="the run folder (default: runs/audit)")

    about = "train the recommended repair, show before and after, and save the model"
    repair = commands.add_parser("repair", help=about, description=about)
    repair.set_defaults(command=_repair)
    repair.add_argument(
        "data", metavar="DATA", help="a training file, a folder of splits or a named data set"
    )
    repair.add_argument(
        "--model", required=True, help="a shipped or saved model, or a Hugging Face encoder"
    )
    repair.add_argument(
        "--sentences", metavar="N", type=int, default=1000, help="how many to test (default: 1000)"
    )
    repair.add_argument("--test", metavar="FILE", help="sentences that the model never learnt from")
    _add_reading(repair)
    _add_changes(repair)
    repair.add_argument("--out", metavar="DIR", help="the run folder (default: runs/repair)")

    about = "check a data file and print it as OpenNRE JSON Lines"
    read = commands.add_parser("read", help=about, description=about)
    read.set_defaults(command=_read)
    _add_data_file(read)
    read.add_argument("--unlabelled", action="store_true", help="accept rows without a label")

    about = "print a data file as OpenNRE JSON Lines, with a model's prediction in each row"
    predict = commands.add_parser("predict", help=about, description=about)
    predict.set_defaults(command=_predict)
    predict.add_argument(
        "model",
        metavar="MODEL",
        help="a shipped or saved model, a Hugging Face classifier or file.py:name",
    )
    _add_data_file(predict)
    predict.add_argument(
        "--template", default="auto", help="a Hugging Face classifier's input form, such as tags"
    )
    predict.add_argument(
        "--outputs",
        metavar="FILE",
        default="auto",
        help="the model's labels, one a line in its order, or JSON",
    )

    about = "score SemEval-2021 Task 11 predictions and print the F1 scores as JSON"
    score = commands.add_parser("score", help=about, description=about)
    score.set_defaults(command=_score)
    score.add_argument("gold", metavar="GOLD", help="a folder of TOPIC/NUMBER/ papers")
    score.add_argument(
        "predicted", metavar="PREDICTED", help="a folder in the same layout, or of recorded answers"
    )
    score.add_argument(
        "--topic",
        dest="topics",
        metavar="TOPIC",
        action="append",
        default=[],
        help="score only this topic; may be repeated",
    )
    score.add_argument(
        "--only-predicted",
        action="store_true",
        help="leave out the gold papers that have no prediction, instead of counting them as empty",
    )

    about = "extract papers' contribution graphs and print their triples as JSON"
    extract = commands.add_parser("extract", help=about, description=about)
    extract.set_defaults(command=_extract)
    extract.add_argument(
        "papers", metavar="PAPER", nargs="+", help="a PDF, plain text or Markdown file, or a folder"
    )
    extract.add_argument(
        "--run", metavar="DIR", help="use the system that this run trained, not the shipped one"
    )
    extract.add_argument(
        "--out",
        dest="outputs",
        metavar="FILE",
        action="append",
        default=[],
        help="write a .json, .ttl (Turtle) or .csv file, or for one paper an .svg or .png, "
        "instead of printing; may be repeated",
    )
    return parser
