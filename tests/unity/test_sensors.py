import numpy as np
import pytest
from fake_unity import floats, png
from hypothesis import given
from hypothesis import strategies as st

from rollick.core.errors import GameError
from rollick.unity.codec import wire
from rollick.unity.codec.sensors import SensorReader

CHW, HWC = [1, 2, 2], [2, 2, 1]
PLANES = np.random.default_rng(0).integers(256, size=(12, 5, 7), dtype=np.uint8)


def message(fields):
    entry = {"list": {"agents": [{"observations": [{"name": "eye"} | fields]}]}}
    envelope = wire.Envelope(from_game={"reports": {"brains": [entry]}})
    return envelope.from_game.reports.brains[0].list.agents[0].observations[0]


def read(*observations, package=(4, 1, 0), order=None):
    messages = list(map(message, observations))
    reader = SensorReader(0, messages[0], package, order)
    seen = reader.read(messages)
    assert (seen.shape[1:], seen.dtype) == (reader.spec.shape, reader.spec.dtype)
    return seen[0]


def pngs(planes, channels, mapping=()):
    data = b"".join(png(planes[start : start + 3]) for start in range(0, len(planes), 3))
    return {"shape": [channels, 5, 7], "is_png": True, "pngs": data, "channel_mapping": mapping}


@pytest.mark.parametrize(
    ("package", "properties", "shape", "written", "order"),
    [
        ((1, 0, 8), [], (5, 7, 4), "hwc", None),
        ((2, 0, 1), HWC, (5, 7, 4), "hwc", None),
        ((3, 0, 0), CHW, (4, 5, 7), "hwc", None),
        ((3, 0, 0), [], (4, 5, 7), "hwc", None),
        ((4, 0, 0), CHW, (4, 5, 7), "hwc", None),
        ((4, 0, 0), CHW, (4, 5, 7), "chw", "chw"),
        ((4, 1, 0), CHW, (4, 5, 7), "chw", None),
        ((4, 0, 1), CHW, (4, 5, 7), "hwc", "hwc"),
    ],
)
def test_floats_are_read_in_the_order_that_a_package_writes(
    package, properties, shape, written, order
):
    values = PLANES[:4].transpose(1, 2, 0) if written == "hwc" else PLANES[:4]
    sent = floats(values, shape, dimension_properties=properties)
    np.testing.assert_array_equal(read(sent, package=package, order=order), PLANES[:4])


@given(st.integers(2, 12))
def test_joined_pngs_give_their_first_planes(channels):
    sent = pngs(PLANES[: -(-channels // 3) * 3], channels)
    np.testing.assert_array_equal(read(sent), PLANES[:channels])


def test_an_old_package_declares_a_png_with_its_channels_last():
    sent = pngs(PLANES[:3], 3) | {"shape": [5, 7, 3]}
    np.testing.assert_array_equal(read(sent, package=(2, 0, 1)), PLANES[:3])


def test_grey_is_the_mean_of_the_colours():
    np.testing.assert_allclose(read(pngs(PLANES[:3], 1))[0], PLANES[:3].mean(0), atol=0.5)


@given(st.permutations([0, 0, 0, 1, 2, 2, -1, -1, 3]))
def test_a_channel_is_the_mean_of_the_planes_mapped_to_it(mapping):
    wanted = [PLANES[:9][np.equal(mapping, channel)].mean(0) for channel in range(4)]
    np.testing.assert_allclose(read(pngs(PLANES[:9], 4, mapping)), wanted, atol=0.5)


def test_a_stack_that_is_not_full_yet_is_padded_at_the_front():
    sent = pngs(np.r_[0 * PLANES[:3], PLANES[:6]], 8, [0, 1, 2, 3, -1, -1, 4, 5, 6, 7, -1, -1])
    np.testing.assert_array_equal(read(sent), np.r_[0 * PLANES[:4], PLANES[:4]])


@given(st.data())
def test_a_damaged_png_is_read_or_refused_by_name(data):
    whole = pngs(PLANES[:6], 6)
    at = data.draw(st.integers(0, len(whole["pngs"]) - 1))
    junk, kept = data.draw(st.binary(max_size=4)), data.draw(st.booleans())
    damaged = whole["pngs"][:at] + junk + whole["pngs"][at + len(junk) :] * kept
    try:
        outcome = read(whole, whole | {"pngs": damaged}).shape
    except GameError as error:
        outcome = str(error)
    assert outcome == (6, 5, 7) or "sensor `eye` sent" in outcome


@pytest.mark.parametrize(
    ("first", "second", "complaint"),
    [
        (floats([1, 2]), floats([1, 2, 3]), "gave 3 values, and not 2"),
        (floats(np.ones((2, 3))), floats(np.ones((3, 2))), r"has the shape \(3, 2\)"),
        (pngs(PLANES[:3], 3), pngs(PLANES[:3, :4], 3), r"sent a picture of \(7, 4\)"),
        (pngs(PLANES[:3], 3), floats(PLANES[:3]), "sent no PNG"),
        (pngs(PLANES[:6], 6), pngs(PLANES[:3], 6), "sent 3 planes for 6 channels"),
        (pngs(PLANES[:3], 2), pngs(PLANES[:3], 2, [0, 0, 5]), "maps 3 planes to 2 channels"),
    ],
)
def test_an_agent_that_differs_from_the_others_is_refused(first, second, complaint):
    with pytest.raises(GameError, match=f"sensor `eye` {complaint}"):
        read(first, second)
