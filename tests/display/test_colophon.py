from unittest.mock import Mock

from relprobe.display import colophon
from relprobe.runs import cache, provenance
from relprobe.runs.run import Run


def test_it_names_the_stages_hardware_and_the_settings_but_no_folder(tmp_path, monkeypatch):
    (tmp_path / "a<b>.csv").touch()
    changes = {"data": tmp_path / "a<b>.csv", "attack.substitutes": f"mlm:{tmp_path}"}
    run = Run("sample", changes | {"attack.budget": 77}, tmp_path / "run")
    monkeypatch.setattr(cache, "machines", lambda: [provenance.hardware() | {"gpus": ["Big GPU"]}])
    monkeypatch.setattr(colophon, "display", shown := Mock())
    colophon.colophon(run)
    html = shown.call_args.args[0].data
    assert "Big GPU" in html and "budget: 77" in html
    assert "a&lt;b&gt;.csv" in html and str(tmp_path.parent) not in html
