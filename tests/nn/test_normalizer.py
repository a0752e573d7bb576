import numpy as np
import pytest
import torch
from helpers import quick, score
from probes import HYBRID, Echo

from rollick.nn import normalizer
from rollick.nn.normalizer import Standardize, StandardizeEntities

LARGEST = torch.finfo(torch.float32).max


def fitted(values, batch=256, scale=None):
    scale = scale or Standardize(values.shape[1])
    for part in values.split(batch):
        scale.update(part, torch.ones(len(part), dtype=torch.bool))
    return scale


def check_exact(scale, values, tolerance):
    """Against plain sums, which start as ML-Agents' do: from one 0, and a sum of squares of 1."""
    values = torch.cat([torch.zeros_like(values[:1]), values]).double()
    deviation = (values.var(0, correction=0) + 1 / len(values)).sqrt()
    assert scale.count == len(values)
    assert ((scale.mean - values.mean(0)).abs() < tolerance * deviation).all()
    assert ((scale.deviation / deviation - 1).abs() < tolerance).all()


@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (0, 0.01), (20, 0.05), (5e4, 3e3)])
@pytest.mark.parametrize("glitch", [1e6, -LARGEST, LARGEST])
@pytest.mark.parametrize(("batch", "row"), [(256, 0), (256, 300), (256, 7000), (3, 1), (1, 0)])
def test_one_outlier_changes_little_whenever_it_comes(mean, deviation, glitch, batch, row):
    values = mean + deviation * torch.randn(8192 if batch > 3 else 600, 2)
    clean = fitted(values, batch)
    values[row, 0] = glitch
    scale = fitted(values, batch)
    slack = 0.05 if batch > 1 else 1  # A single row cannot yet tell what is usual.
    assert scale.deviation[0] < 1.02 * clean.deviation[0] + slack
    assert abs(scale.mean[0] - clean.mean[0]) < 0.5 * clean.deviation[0]
    assert scale.deviation[1] == clean.deviation[1]


def test_a_glitch_of_all_agents_in_the_first_batch_changes_little():
    values = torch.randn(256, 1)
    values[::16] = 1e6
    assert fitted(values).deviation < 1.6


@pytest.mark.parametrize("batch", [64, 256, 10000])
def test_large_units_and_rare_flags_get_their_true_statistics(batch):
    columns = [
        5e4 + 3e3 * torch.randn(20000),
        1e9 * torch.rand(20000),
        torch.arange(20000) % 5000 == 4999,
        torch.where(torch.rand(20000) < 0.5, LARGEST, 1),
    ]
    values = torch.stack(columns, 1)
    check_exact(fitted(values, batch), values, 0.002)


def test_a_change_of_scale_is_followed():
    values = torch.cat([torch.randn(20000, 1), 500 + 1000 * torch.randn(20000, 1)])
    check_exact(fitted(values), values, 0.1)


def test_only_the_chosen_rows_count_however_the_columns_are_split(monkeypatch):
    monkeypatch.setattr(normalizer, "VALUES_AT_ONCE", 100)
    values, chosen, scale = torch.rand(100, 5), torch.arange(100) % 2 == 0, Standardize(5)
    scale.update(values, chosen & False)
    scale.update(values, chosen)
    check_exact(scale, values[chosen], 1e-5)


def test_its_three_tensors_are_all_that_a_resume_needs():
    values, resumed = torch.randn(1024, 3) ** 9, Standardize(3)
    state = fitted(values[:512]).state_dict()
    assert list(state) == ["count", "mean", "deviation"]
    resumed.load_state_dict(state)
    fitted(values[512:], scale=resumed)
    torch.testing.assert_close(resumed.state_dict(), fitted(values).state_dict(), atol=0, rtol=0)


class Glitch(Echo):
    frames = 0

    def show(self, bit):
        self.frames += 1
        return [np.where((np.arange(self.areas) == 0) & (self.frames < 3), 1e6, bit)[:, None]]


def test_a_run_learns_through_a_glitch():
    settings = quick(network_settings={"normalize": True}, max_steps=4000)
    assert score(Glitch.environment(HYBRID), settings) > 0.85


def test_a_fit_clips_a_glitch_but_not_a_value_that_is_seldom_there():
    rows, scale = torch.zeros(5000, 3), Standardize(3)
    rows[:, 0], rows[:100, 1], rows[:, 2] = 7 + torch.randn(5000), torch.linspace(10, 50, 100), 4
    rows[9, 0] = 3e38
    assert scale.fit(rows) == [2]
    seen = scale(torch.tensor([[7.0, 30, 4], [8, 45, 4]]))
    assert seen[:, 0].tolist() == pytest.approx([0, 1], abs=0.25)
    assert 2 < seen[0, 1] < seen[1, 1] - 1 < 4


def fitted_to(lists):
    scale = StandardizeEntities(*lists.shape[1:])
    scale.start_from(lists)
    scale.update(lists, torch.arange(len(lists)))
    return scale


@pytest.mark.parametrize(
    ("unit", "origin", "spread", "centre"), [(1e-3, 0, 0.25, 0), (1e3, 5e4, 8, 8), (1, -900, 1, -8)]
)
def test_entities_in_any_units_are_brought_into_an_ordinary_range(unit, origin, spread, centre):
    lists = origin + unit * torch.randn(500, 4, 2)
    lists[:, 2:] = 0
    scale = fitted_to(lists)
    lists[0, 0] = scale.mean
    seen = scale(lists)
    assert not seen[:, 2:].any()
    assert seen[0, 0].tolist() == pytest.approx([centre, centre, 1], abs=0.07 * spread)
    assert (seen[:, :2, 2] == 1).all()
    deviation, mean = torch.std_mean(seen[:, :2, :2])
    assert deviation.item() == pytest.approx(spread, rel=0.07)
    assert mean.item() == pytest.approx(centre, abs=0.07 * spread)


def test_entities_in_ordinary_units_stay_as_they_are_but_for_a_constant():
    lists = torch.rand(500, 4, 3) * torch.tensor([20, 1.5, 0]) + torch.tensor([-10, 2, 7])
    seen = fitted_to(lists)(lists)
    torch.testing.assert_close(seen[..., :2], lists[..., :2], atol=1e-5, rtol=0)
    assert not seen[..., 2].any()
