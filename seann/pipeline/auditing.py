"""The job that audits a run's model."""

from seann.basics.spelling import spelled
from seann.pipeline.stages import Run
from seann.pipeline.steps.settings import AuditSettings
from seann.plugins.catalogue import BUILT_IN

_PREFERRED = ("Shapley", "TreeSHAP", "FittedDSF", "ProbedSEA")  # these ask the model itself
_CONTROLS = ("Random", "Centre", "Edges")


def audited_method(run: Run) -> str:
    """It doesn't go by the scores, so that another metric leaves the audit as it is."""

    def place(name: str) -> int:
        plugin = spelled(run.methods[name].entry.plugin, [*BUILT_IN["explainers"], *BUILT_IN["ensembles"]])
        return _PREFERRED.index(plugin) if plugin in _PREFERRED else len(_PREFERRED) + (plugin in _CONTROLS)

    return run.config.figures.audit or min(run.methods, key=place)


def add_audit(run: Run) -> str:
    """Returns the path of its artifact."""
    method, files = run.methods[audited_method(run)], run.files
    shards = [shard.name for shard in run.shards]
    key = run.keys.step("audit", method.name, method.maps.label, shards, run.dropped, run.data_key)
    path, count = run.schedule.path("audits", key), sum(len(shard.keys) for shard in run.shards)
    inputs = {"samples": files["samples"], "maps": files["maps"][method.name], "weights": run.weights}
    run.schedule.add(
        "audit_model",
        "audit.examine",
        "audits",
        key,
        inputs=inputs | {"dataset": run.dataset, "predictions": run.predictions, "fetched": run.fetched},
        outputs={"audit": path},
        settings=AuditSettings(method=method.name, dropped=run.dropped, **dict(run.model_settings)).as_json(),
        sources=run.keys.model.files + run.keys.data_files,
        resources=run.gpu,
        seconds=run.answer.costs.auditing(count).seconds / run.speed,
    )
    return path
