"""The generated tables and lists, as Markdown before Sphinx renders them."""

import comparison
import reference
from relprobe.runs.settings import Settings


def test_our_figures_stand_beside_the_papers_own():
    figures = {f"{name}_majority_share": 0.1 for name in ("wiki80", "semeval2010", "tacred")}
    figures |= {"wiki80_pwws_success_entity": 0.2, "semeval2010_pwws_success_entity": 0.9}
    header, *rows = map(list, comparison._relations("success", figures))
    assert header[-1] == "Ours, TACRED"
    assert ["MTB, PWWS", "30.5%", "**20.0%**", "22.1%", "**–**"] in rows
    del figures["tacred_majority_share"]
    header, *rows = map(list, comparison._relations("success", figures))
    assert header == ["Model", "Paper, Wiki80", "Ours, Wiki80", "Paper, TACRED"]
    assert ["MTB, PWWS", "30.5%", "**20.0%**", "22.1%"] in rows
    assert ["Triples", "0.138", "**0.100**", "0.223", "**–**"] in map(
        list, comparison._pipeline("", {"ncg_itnlp_triples_f1": 0.1, "ncg_sample_triples_f1": 1})
    )


def test_every_setting_is_listed_and_explained():
    def keys(value, prefix):
        value = (
            value[0] if value and isinstance(value, list) and isinstance(value[0], dict) else value
        )
        if not (value and isinstance(value, dict)):
            return [prefix[1:]]
        return [key for name, item in value.items() for key in keys(item, f"{prefix}.{name}")]

    listed = set()
    for entry in reference._entries(Settings, ""):
        names = entry.split("`")[1::2]
        if entry.startswith("###"):
            section = "".join(names)
        elif entry.startswith("As under `training`"):
            assert {f"training.{name}" for name in names[1:]} <= listed
            listed |= {f"{section}.{name}" for name in names[1:]}
        elif "\n: " in entry and not entry.endswith(": "):
            listed.add(names[0])
    whole = Settings(model={"source": "name", "template": {}}, training={"teacher": {}})
    assert listed == set(keys(whole.model_dump(), ""))
