"""Every reader gives a clear error or a right result, under a cap on time and memory.

TRAINER_FUZZ_CASES sets how many inputs each reader gets.
"""

import contextlib
import io
import os
import random
import time
import tracemalloc
from uuid import UUID

import numpy as np
import pytest
from google.protobuf import empty_pb2, proto
from PIL import Image

from communicator.errors import GameError
from communicator.game import Stat
from communicator.unity import schema, side_channels
from communicator.unity.agents import encode_png
from communicator.unity.conversation import Conversation, Setup, parse_request
from communicator.unity.images import PngDecoder
from communicator.unity.wire import varint
from tests.support import captures
from tests.support.builders import make_settings, make_spec
from tests.support.demos import random_play, write_demo
from tests.support.mutations import mutated_bytes, mutated_message, mutated_png, mutated_yaml
from tests.support.outside import CORPUS, ROOT
from tests.support.recorder import Recorder
from trainer.config.loading import load_settings
from trainer.config.resolving import check_lessons
from trainer.errors import TrainerError
from trainer.experience.demonstrations import load_demonstrations
from trainer.run.support import check_behavior

CASES = int(os.environ.get("TRAINER_FUZZ_CASES", 150))
MAX_SECONDS, MAX_BYTES = 2, 100_000_000
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:::PIL")


def fuzz(read, seeds, mutate, check=lambda result: None):
    """`read` gets a seed's key and its damaged bytes, and checks what it accepts. `check` is not timed."""
    accepted = 0
    with contextlib.ExitStack() as stack:
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        for case in range(CASES):
            chance = random.Random(case)
            key = chance.choice(list(seeds))
            data = seeds[key]
            for _ in range(chance.choice([1, 1, 1, 2, 4])):
                data = mutate(data, chance)
            tracemalloc.reset_peak()
            started, before = time.process_time(), tracemalloc.get_traced_memory()[0]
            result = None
            try:
                result = read(key, data)
                accepted += 1
            except (GameError, TrainerError) as error:
                assert len(str(error).split()) > 4, f"case {case}"
            except Exception as error:
                raise AssertionError(f"case {case}, from {key}") from error
            assert time.process_time() - started < MAX_SECONDS, f"case {case}"
            assert tracemalloc.get_traced_memory()[1] - before < MAX_BYTES, f"case {case}"
            if result:
                check(result)
    assert 0.02 * CASES < accepted < 0.98 * CASES


class _Checking(Recorder):
    settings = make_settings(vis_encode_type="fully_connected")

    def check(self, first_steps):
        check_behavior(first_steps.behavior, first_steps.spec, self.settings)


def after(requests):
    conversation = Conversation(Setup(), recorder := _Checking())
    for request in requests:
        conversation.reply_to(parse_request(request))
    recorder.steps.clear()
    recorder.stats.clear()
    return conversation, recorder


def floats_in(observation):
    """Only the first record's sensor names are read, so another's may be garbled."""
    record = schema.Records(rows=[{"observations": [observation]}]).SerializeToString()
    return schema.RecordColumns.FromString(record).merged.observations.floats.values[:]


def test_messages():
    frames = {name: captures.frames(name)[0][:4] for name in captures.NAMES}

    def read(key, data):
        conversation, recorder = after(frames[key[0]][: key[1]])
        message = parse_request(data)
        schema.Message.FromString(conversation.reply_to(message))
        return message, recorder

    def check(result):
        message, recorder = result
        payloads = [entry.payload for entry in message.output.step.records if entry.payload]
        for steps, payload in zip(recorder.steps, payloads, strict=bool(recorder.steps)):
            for row, record in enumerate(schema.Records.FromString(payload).rows):
                assert (steps.agent_ids[row], steps.kinds[row] > 0) == (record.id, record.done)
                np.testing.assert_equal(steps.rewards[row], np.float32(record.reward))
                assert steps.allowed_actions[row].tolist() == [
                    not value for value in record.forbidden or [0] * steps.allowed_actions.shape[1]
                ]
                for sensor, values, sent in zip(
                    steps.spec.observation_specs, steps.observations, record.observations, strict=True
                ):
                    assert values[row].shape == sensor.shape
                    if len(sensor.shape) < 3:
                        floats = floats_in(sent)
                        np.testing.assert_equal(values[row].ravel(), np.array(floats, np.float32))

    fuzz(read, {(name, at): frames[name][at] for name in frames for at in (0, 2, 3)}, mutated_message, check)


def test_pictures():
    pixels = np.random.default_rng(0).integers(0, 256, (3, 9, 7), np.uint8)
    seeds = {"RGB": encode_png(pixels)}
    for mode in ("RGBA", "P", "L"):
        Image.fromarray(pixels.transpose(1, 2, 0)).convert(mode).save(file := io.BytesIO(), "PNG")
        seeds[mode] = file.getvalue()

    def read(key, data):
        (decoded,) = PngDecoder(pixels.shape, []).decode([data])
        assert decoded.shape == pixels.shape and decoded.dtype == np.uint8
        header, pixel_data = seeds[key][:33], seeds[key][33:-12]
        if key.startswith("RGB") and data.startswith(header + pixel_data):
            np.testing.assert_equal(decoded, pixels)

    fuzz(read, seeds, mutated_png)


def test_side_channels():
    stats = [Stat("Goals", 1.5, 2), Stat("", -3.0, 0)]
    payloads = [
        side_channels.pack_string(name) + np.float32(x).tobytes() + bytes([how, 0, 0, 0])
        for name, x, how in stats
    ]
    seed = b"".join(side_channels.frame(side_channels.STATS, payload) for payload in payloads)
    handshake = captures.frames("masks")[0][:2]

    def read(_, data):
        conversation, recorder = after(handshake)
        conversation.reply_to(schema.Message(header={"status": 200}, output={"step": {"side_channel": data}}))
        frames = list(side_channels.unframe(data))
        assert b"".join(side_channels.frame(*frame) for frame in frames) == data
        assert len(recorder.stats) == sum(channel == side_channels.STATS for channel, _ in frames)
        assert not data.startswith(seed) or recorder.stats[:2] == stats

    fuzz(read, {"stats": seed + side_channels.frame(UUID(int=5), b"custom")}, mutated_bytes)


def test_demos(tmp_path):
    specs = [make_spec([3, (2, 2)], 2, (3, 2)), make_spec([(3, 4, 4)], 0, (2,))]
    seeds = {
        index: write_demo(tmp_path / "a.demo", spec, random_play(spec, 4)).read_bytes()
        for index, spec in enumerate(specs)
    }

    def mutate(data, chance):
        """After the header, a demo is messages with their lengths, as a repeated field is after its tags."""
        file, parts = io.BytesIO(data[33:]), []
        with contextlib.suppress(Exception):
            while part := proto.parse_length_prefixed(empty_pb2.Empty, file):
                parts.append(part.SerializeToString())
        if not parts or chance.random() < 0.3:
            return mutated_bytes(data, chance)
        index = chance.randrange(len(parts))
        parts[index] = mutated_message(parts[index], chance)
        return data[:33] + b"".join(varint(len(part)) + part for part in parts)

    def read(index, data):
        (tmp_path / "a.demo").write_bytes(data)
        spec = specs[index]
        shown = load_demonstrations(str(tmp_path / "a.demo"), "Test", spec, "chw")
        continuous, discrete, _ = shown.choices
        assert continuous.shape == (len(shown.kinds), spec.action_spec.continuous_size)
        assert np.isfinite(continuous).all() and (discrete < spec.action_spec.discrete_branches).all()
        assert all(len(values) == len(shown.kinds) for values in shown.observations)

    fuzz(read, seeds, mutate)


def test_configs(tmp_path):
    paths = [*(ROOT / "configs").glob("*.yaml"), *(ROOT / "tests" / "stored_runs").glob("*/*.yaml")]
    paths += [path for path in CORPUS.rglob("*.yaml") if path.stat().st_size < 4000]

    def read(_, data):
        (tmp_path / "config.yaml").write_bytes(data)
        settings = load_settings(tmp_path / "config.yaml")
        check_lessons(settings)
        (tmp_path / "config.yaml").write_bytes(settings.to_yaml().encode())
        assert load_settings(tmp_path / "config.yaml").to_yaml() == settings.to_yaml()

    fuzz(read, {path: path.read_bytes() for path in sorted(paths)}, mutated_yaml)
