import pytest
import yaml

from relprobe import RelprobeError, paths
from relprobe.runs.parameters import load_settings, notebook_settings
from relprobe.runs.settings import Settings

ALIASES = "k0: &k0 x\n" + "".join(f"k{i + 1}: &k{i + 1} [{f'*k{i}, ' * 10}]\n" for i in range(12))
CHAIN = "k0: &k0 x\n" + "".join(f"k{i + 1}: &k{i + 1} [*k{i}]\n" for i in range(2000))


@pytest.fixture
def load(tmp_path):
    def load(text, changes=None, name="mine.yml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / name, changes)

    return load


@pytest.mark.parametrize("text", ["", "# nothing\n", "attack:\ntraining:\nmodel:\n"])
def test_an_empty_file_or_section_means_the_defaults(load, text):
    assert load(text) == Settings(name="mine")


@pytest.mark.parametrize(("file", "name"), [("mine (1).yml", "mine -1-"), (".mine.yml", "mine")])
def test_any_file_name_gives_a_run_name(load, file, name):
    assert load("", name=file).name == name


def test_scalars_are_read_as_people_mean_them(load):
    found = load("training: {learning_rate: 1e-5}\ndata: {negative: no}\nattack: {target: 1}")
    assert found.training[0].learning_rate == 1e-5
    assert (found.data[0].negative, found.attack.target) == ("no", "1")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(load, encoding):
    assert load("attack:\r\n  target: né\r\n".encode(encoding)).attack.target == "né"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nattack:\n  budgt: 5", "line 3.*'attack.budgt'.*nearest is 'attack.budget'"),
        ("trainig: {epochs: 2}", "line 1.*nearest is 'training'"),
        ("epochs: 2", "nearest is 'training.epochs'"),
        ("training:\n- {seed: 1}\n- {sed: 2}", "line 3.*nearest is 'training.seed'"),
        ("training:\n- {epochs: 1}\n- {epochs: 0}", "line 3: training.epochs.*found '0'"),
        ("attack:\n  budget: many", "line 2: attack.budget.*integer.*'many'"),
        ("attack:\n  recipes: [pwws, pws]", "line 2.*'textfooler'.*found 'pws'"),
        ("training: {learning_rate: .nan}", "finite"),
        ("training: {seed: []}", "training.seed"),
        (f"training: {{seed: {list(range(101))}}}", "at most 100"),
        ("name: ../elsewhere", "line 1: name"),
        ("attack:\n  budget: 1\n  budget: 2", "line 3.*duplicate key"),
        ("name: a\nattack:\n\tbudget: 1", "line 3: this is not valid YAML"),
        ("name: a\n---\nname: b", "line 2: this is not valid YAML"),
        ("name:\xa0a\nattack: {}", "not valid YAML.*no-break spaces"),
        ("name: !!int many", "not valid YAML.*many"),
        ("data: &a [*a]", "line 1.*inside its own anchor"),
        pytest.param(ALIASES, "line 6.*over 100,000 values", id="aliases"),
        pytest.param(
            ALIASES.replace("[", "{<<: [").replace("]", "]}"), "over 100,000", id="merges"
        ),
        pytest.param("data: " + "[" * 400_000, "line 1.*nested more than 30", id="nested"),
        pytest.param(CHAIN, "line 31.*nested more than 30", id="nested by aliases"),
        ("- a\n- b", "key: value"),
        (b"name: \xe9", "not valid YAML"),
        pytest.param("#" * 1_000_001, "over 1 MB", id="large"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(load, text, message):
    with pytest.raises(RelprobeError, match=message) as caught:
        load(text)
    assert "mine.yml" in str(caught.value)


def test_a_sweep_is_every_combination(load):
    found = load("training:\n- {regime: [natural, fat], seed: [0, 1]}\n- {regime: pgd}").training
    expected = [("natural", 0), ("natural", 1), ("fat", 0), ("fat", 1), ("pgd", 0)]
    assert [(block.regime, block.seed) for block in found] == expected


def test_changes_reach_every_block(load):
    changes = {"training.learning_rate": "1e-5", "data.limit": 9, "attack.recipes": "[guided]"}
    found = load("data: [sample, mr]\ntraining: [{seed: 1}, {seed: 2}]", changes)
    assert [(t.seed, t.learning_rate) for t in found.training] == [(1, 1e-5), (2, 1e-5)]
    assert [(d.source, d.limit) for d in found.data] == [("sample", 9), ("mr", 9)]
    assert found.attack.recipes == ["guided"]


def test_a_change_leaves_an_aliased_block_alone(load):
    found = load("attack: &same {seed: 1}\ndiagnosis: *same", {"attack.seed": 2})
    assert (found.attack.seed, found.diagnosis.seed) == (2, 1)


def test_a_faulty_change_is_not_blamed_on_the_file(load):
    with pytest.raises(RelprobeError, match="^the change to attack.budget"):
        load("attack:\n  budget: 5", {"attack.budget": "many"})


def test_paths_are_relative_to_the_file_then_to_the_working_folder(load, tmp_path, monkeypatch):
    root = tmp_path.resolve()
    (root / "work").mkdir()
    for name in "a.csv", "work/a.csv", "work/b.csv", "f.py", "lm", "sample", "wordnet":
        (root / name).touch()
    monkeypatch.chdir(root / "work")
    text = "data: [a.csv, b.csv, sample]\nmodel: f.py:run\nattack: {substitutes: 'mlm:lm'}"
    found = load(text + "\ntraining: {encoder: org/name}")
    assert [d.source for d in found.data] == [f"{root}/a.csv", f"{root}/work/b.csv", "sample"]
    assert (found.model[0].source, found.attack.substitutes) == (
        f"{root}/f.py:run",
        f"mlm:{root}/lm",
    )
    assert found.training[0].encoder == "org/name"
    assert load(text, {"data": "a.csv"}).data[0].source == f"{root}/work/a.csv"


def test_resolved_settings_load_as_themselves(load):
    own = load(
        "data: [{test: x.csv, negative: ''}]\n"
        "model: {source: m, labels: ['no', 'null', '1', '1e5', '010']}\n"
        "training: {learning_rate: 1e-5, seed: [1, 2]}\nattack: {language_model: null, target: é}"
    )
    profiles = [load_settings(file.stem) for file in (paths.root() / "params").glob("*.yml")]
    for settings in own, *profiles:
        assert load(settings.to_yaml(), name="again.yml") == settings


def test_an_unknown_profile_lists_the_known_ones():
    with pytest.raises(RelprobeError, match="neither a file nor.*sample"):
        load_settings("smaple")


@pytest.mark.parametrize(
    "changes", [{"attack.budget": 50}, "{attack.budget: 50}", "attack.budget=50"]
)
def test_a_notebook_takes_changes_as_papermill_gives_them(changes):
    knobs = {"attack.sentences": 20, "attack.recipes": "[pwws]", "data": None}
    found = notebook_settings("sample", changes, knobs)
    assert (found.attack.budget, found.attack.sentences, found.attack.recipes) == (50, 20, ["pwws"])
    with pytest.raises(RelprobeError, match="changes: expected"):
        notebook_settings("sample", "budget 50", {})


def test_a_profile_means_the_same_as_variables_and_as_a_file():
    for file in (paths.root() / "params").glob("*.yml"):
        as_papermill_reads_it = load_settings(yaml.safe_load(file.read_bytes()))
        expected = load_settings(file)
        assert as_papermill_reads_it.model_copy(update={"records": expected.records}) == expected
