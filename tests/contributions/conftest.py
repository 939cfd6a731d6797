from copy import deepcopy

import pytest


@pytest.fixture(scope="session")
def systems(tiny_pipeline, tmp_path_factory):
    """Both systems with the tiny encoder, trained on the sample papers."""
    from relprobe.contributions.settings import Pipeline
    from relprobe.runs.pipeline import Systems

    plan = deepcopy(tiny_pipeline)
    plan["relprobe"]["reader"] = plan["relprobe"]["reader"] | {
        "epochs": 6,
        "batch_size": 8,
        "learning_rate": 4e-3,
    }
    plan["relprobe"]["parsers"] = plan["relprobe"]["parsers"] | {"epochs": 9, "batch_size": 16}
    plan["relprobe"]["stacker_epochs"] = 3
    plan["itnlp"] |= {"most_triples": 60, "replaced": 0, "selected": 1, "epochs": 3}
    plan["itnlp"] |= {"regime": "natural", "learning_rate": 3e-3}
    systems = Systems(Pipeline.model_validate(plan))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RELPROBE_CACHE", str(tmp_path_factory.mktemp("systems")))
        return {"folder": systems.joint()} | {n: systems.open(n) for n in ("relprobe", "itnlp")}


@pytest.fixture(scope="session")
def system_folder(systems):
    return systems["folder"]
