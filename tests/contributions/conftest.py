import pytest


@pytest.fixture(scope="session")
def systems(tiny_pipeline, tmp_path_factory):
    """Both systems with the tiny encoder, trained on the sample papers."""
    from relprobe.contributions.settings import Pipeline
    from relprobe.runs.pipeline import Systems

    systems = Systems(Pipeline.model_validate(tiny_pipeline))
    systems.plan = systems.plan.model_copy(update={"relprobe": learnt(systems.plan.relprobe)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RELPROBE_CACHE", str(tmp_path_factory.mktemp("systems")))
        return {"folder": systems.joint()} | {n: systems.open(n) for n in ("relprobe", "itnlp")}


def learnt(joint):
    """Long enough to learn the training papers by heart."""
    parts = {"reader": 10, "parser": 14}
    update = {
        name: getattr(joint, name).model_copy(update={"epochs": n}) for name, n in parts.items()
    }
    return joint.model_copy(update=update | {"stacker_epochs": 3})


@pytest.fixture(scope="session")
def system_folder(systems):
    return systems["folder"]
