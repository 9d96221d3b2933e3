import numpy as np
import pandas as pd

from glmflow import stages
from glmflow.spec.load import load_spec
from glmflow.workflow.needs import Need, fitting_needs, planning_need


def dredge_needs(rows, terms):
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(rows, terms + 1))).add_prefix("x")
    spec = load_spec({"dredge": "x0 ~ " + " + ".join(data.columns[1:])})
    plan = stages.plan(spec, stages.read_inputs(spec, data))
    return plan, fitting_needs(plan, [])


def test_a_large_dredge_asks_for_more_than_it_was_measured_to_use():
    plan, needs = dredge_needs(1000, 18)
    assert 2 * 548 < needs.of(0).memory() < 4 * 548  # its peak resident MB in one process, on Linux
    assert len(needs.shards) == plan.shards
    assert np.isclose(sum(needs.shards), plan.seconds)


def test_memory_grows_with_rows_and_with_the_file(tmp_path):
    assert dredge_needs(20_000, 3)[1].megabytes > dredge_needs(100, 3)[1].megabytes
    (tmp_path / "data.csv").write_bytes(bytes(100_000))
    assert planning_need([tmp_path / "data.csv"]).memory() > planning_need([]).memory()


def test_a_longer_job_and_each_retry_ask_for_more():
    need = Need(megabytes=1200, seconds=48)
    assert [need.memory(attempt) for attempt in (1, 2, 3)] == [1200, 2400, 4800]
    assert [need.minutes(attempt) for attempt in (1, 2, 3)] == [20, 40, 80]
    assert Need(1200, 3600).minutes() > 60
