"""The codec and the messages: what goes in comes out, and anything else is one kind of error."""

import contextlib
import math
import random

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from svmfleet.core.candidate import Candidate, Preprocessing, Problem, Trial
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.folds import Cut, Split
from svmfleet.core.jobs.job import Job
from svmfleet.core.tasks.types import Ran, Score, Scored, Task, TaskResult
from svmfleet.protocol import messages as wire
from svmfleet.protocol.codec import DecodeError, decode, encode, fingerprint

BLOB = wire.Blob(bytes(32), 5)
TRIAL = Trial(Candidate(), (0,), "stalled", math.nan, math.inf, (), (), 3, 4, 1e-3, True)
VALUES = [
    (
        Dataset(np.ones((3, 2)), np.ones((3, 1)), (1,), group=np.arange(3), roles=np.ones((2, 3), int)),
        Dataset,
    ),
    (Job(settings={"a": 1, "b": "c", "d": True}, time_limit=2.0), Job),
    (Score(Problem(), Split(1).cut(Cut(5, 2)), (Candidate(C=2.0, widths=(1.0, 2.0)),), "mse"), Task),
    (Scored(("ok",), (7,), np.ones((1, 1, 2))), TaskResult),
    (Ran((TRIAL,), np.eye(2), 1), TaskResult),
    (wire.Hello("1", "id", "pc", 2, 3, (b"key",)), wire.ToMaster),
    (wire.Reports((wire.Report(b"k", BLOB, 1.0), wire.Report(b"k", b"r"))), wire.ToMaster),
    (wire.Submit("1", "name", wire.Parts(BLOB, BLOB, BLOB), "id"), wire.ToMaster),
    (wire.Orders((wire.Order(b"k", BLOB, b"task"),), (b"k",)), wire.FromMaster),
    (
        wire.Jobs((wire.JobInfo(1, "name", "failed", 0.0, "ga", "mse", error=wire.Failure("x")),)),
        wire.FromMaster,
    ),
]
ODD = [
    None,
    True,
    -1,
    0,
    2**63,
    2**31 - 1,
    math.nan,
    "",
    "O",
    "<i8",
    b"",
    b"x" * 8,
    [],
    {},
    [[]],
    [0],
    [1] * 70,
]
ODD += [
    msgpack.ExtType(1, b"x"),
    msgpack.Timestamp(2**40),
    ["<f8", [], bytes(8)],
    ["<f8", [2**31 - 1] * 3 + [0], b""],
]


@pytest.mark.parametrize(("value", "kind"), VALUES)
def test_values_come_back_unchanged(value, kind):
    assert repr(decode(encode(value), kind)) == repr(value)


@given(arrays.arrays(st.sampled_from(["<f8", ">f8", "<f4"]), arrays.array_shapes(min_dims=0, min_side=0)))
def test_any_float_array_comes_back_as_a_writable_float64_copy(array):
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        back = decode(encode(array.T), Floats)
    np.testing.assert_array_equal(back, array.T)
    assert (back.shape, back.dtype) == (array.T.shape, np.float64)
    assert back.flags.writeable and back.flags.aligned and back.flags.c_contiguous


def test_equal_values_have_one_fingerprint_and_others_another():
    assert fingerprint(Candidate()) == fingerprint(Candidate(C=np.float64(1), preprocessing=Preprocessing()))
    assert (
        len({fingerprint(Ran(state=state)) for state in (None, np.eye(2), np.eye(2).ravel(), -np.eye(2))})
        == 4
    )


def test_numpy_scalars_become_plain_numbers():
    assert encode(Candidate(C=np.float64(2), degree=np.int32(4))) == encode(Candidate(C=2.0, degree=4))


@pytest.mark.parametrize(
    "array", [["O", [1], bytes(8)], ["<f8", [1], bytes(8)], ["<i8", [2], bytes(8)], ["<i8", [-1], bytes(8)]]
)
def test_an_array_of_another_type_or_size_is_refused(array):
    with pytest.raises(DecodeError):
        decode(msgpack.packb(array), Ints)


def mutate(plain, rng):
    if isinstance(plain, list | dict) and plain and rng.random() < 0.85:
        place = rng.choice(list(plain) if isinstance(plain, dict) else range(len(plain)))
        plain[place] = mutate(plain[place], rng)
        return plain
    return rng.choice(ODD)


@pytest.mark.parametrize(("value", "kind"), VALUES)
def test_damaged_values_decode_or_raise_decode_error(value, kind):
    rng, sound, refused = random.Random(0), encode(value), 0
    for _ in range(1500):
        spliced = bytearray(sound)
        place = rng.randrange(len(sound))
        spliced[place : place + rng.choice([0, 1, 1, 4, 999])] = rng.randbytes(rng.choice([0, 1, 1, 5]))
        for damaged in (bytes(spliced), msgpack.packb(mutate(msgpack.unpackb(sound), rng))):
            try:
                decode(damaged, kind)
            except DecodeError:
                refused += 1
    assert refused > 1500


@given(st.binary(), st.sampled_from([b"", b"svmfleet\0\1"]))
def test_any_bytes_are_a_message_or_a_refusal(tail, head):
    with contextlib.suppress(DecodeError, wire.ProtocolMismatch):
        assert isinstance(wire.unpack(head + tail, wire.ToMaster), wire.ToMaster)


@pytest.mark.parametrize("bomb", [b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff" * 1000, b"\xc6\xff\xff\xff\xff"])
def test_deep_or_overstated_values_are_refused(bomb):
    for kind in (Floats, wire.ToMaster, tuple[int, ...]):
        with pytest.raises(DecodeError):
            decode(bomb, kind)


def test_another_protocol_is_named_beside_ours():
    with pytest.raises(wire.ProtocolMismatch, match=f"protocol 258 and this side protocol {wire.PROTOCOL}"):
        wire.unpack(b"svmfleet\1\2anything", wire.FromMaster)


@given(st.text())
def test_inert_text_is_one_printable_line_that_fits_a_name(text):
    assert wire.inert(text).isprintable()
    assert len(wire.inert(text * 50)) <= wire.MAX_NAME
