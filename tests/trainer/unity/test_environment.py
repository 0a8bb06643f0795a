"""The low-level API and side channels, against real games."""

import contextlib
import struct
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trainer
from communicator.game import Aggregation, Stat
from communicator.unity import side_channels
from communicator.unity.client import Client, TrainerLeft
from tests.support.builders import decisions
from tests.support.command import free_port, wait_until
from trainer.unity import exception
from trainer.unity.base_env import ActionTuple
from trainer.unity.environment import UnityEnvironment
from trainer.unity.side_channel import IncomingMessage, OutgoingMessage
from trainer.unity.side_channel.engine_configuration_channel import EngineConfigurationChannel
from trainer.unity.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from trainer.unity.side_channel.float_properties_channel import FloatPropertiesChannel
from trainer.unity.side_channel.raw_bytes_channel import RawBytesChannel
from trainer.unity.side_channel.stats_side_channel import StatsAggregationMethod, StatsSideChannel

OWN = uuid.UUID(int=7)
FLOATS = st.floats(width=32, allow_nan=False)


def connect(port):
    def attempt():
        try:
            return Client(port)
        except TrainerLeft:
            return None

    return wait_until(attempt)


@given(
    st.booleans(), st.integers(-(2**31), 2**31 - 1), st.lists(FLOATS), st.text(st.characters(codec="ascii"))
)
def test_a_message_reads_back_and_then_gives_defaults(flag, number, floats, text):
    out = OutgoingMessage()
    out.write_bool(flag), out.write_int32(number), out.write_float32_list(floats), out.write_string(text)
    message = IncomingMessage(out.buffer)
    read = message.read_bool(), message.read_int32(), message.read_float32_list(), message.read_string()
    assert (*read, message.read_float32(2.5)) == (flag, number, floats, text, 2.5)


def test_steps_actions_and_messages_go_both_ways():
    port, heard = free_port(), []

    def editor():
        game = connect(port)
        heard.append((game.parameters.draw("mass"), dict(game.mail)))
        stats = [Stat("Score", 3, Aggregation.SUM)]
        mail = [(OWN, b"up"), (properties.channel_id, b"\x01\0\0\0x" + struct.pack("<f", 2))]
        heard.append((game.exchange([decisions(count=2)], stats, mail)[0].continuous.tolist(), game.mail))
        heard.append(game.exchange([decisions(count=1, kind=2)]))
        game.quit()

    raw, engine, parameters = (
        RawBytesChannel(OWN),
        EngineConfigurationChannel(),
        EnvironmentParametersChannel(),
    )
    channels = [raw, engine, parameters, stats := StatsSideChannel(), properties := FloatPropertiesChannel()]
    threading.Thread(target=editor, daemon=True).start()
    with UnityEnvironment(base_port=port, side_channels=channels) as env:
        engine.set_configuration_parameters(time_scale=2)
        parameters.set_uniform_sampler_parameters("mass", 4, 4, seed=1)
        env.reset()
        assert heard[0][0] == 4 and heard[0][1][side_channels.ENGINE] == struct.pack("<if", 2, 2)
        assert raw.get_and_clear_received_messages() == [b"up"] and properties.get_property("x") == 2
        assert stats.get_and_reset_stats() == {"Score": [(3, StatsAggregationMethod.SUM)]}
        (name,) = env.behavior_specs
        assert name == "Ball?team=0" and env.get_steps(name)[0][1].reward == 1
        with pytest.raises(exception.UnityActionException, match=r"\(2, 1\)"):
            env.set_actions(name, ActionTuple(np.zeros((3, 1))))
        env.set_action_for_agent(name, 1, ActionTuple(np.array([[0.5]])))
        raw.send_raw_data(b"down")
        env.step()
        assert heard[1] == ([[0], [0.5]], [(OWN, b"down")])
        assert not env.get_steps(name)[0] and env.get_steps(name)[1][0].interrupted
        with pytest.raises(exception.UnityCommunicatorStoppedException):
            env.reset()
        assert heard[2] is None


def test_pictures_are_floats_and_masks_mark_what_is_forbidden():
    with UnityEnvironment("sample:grid") as env:
        env.reset()
        steps, _ = env.get_steps("Grid?team=0")
    assert (steps.obs[0].shape, steps.obs[0].dtype, steps.obs[0].max()) == ((12, 3, 84, 84), np.float32, 1)
    assert steps.action_mask[0].any() and not steps.action_mask[0][:, 0].any()


def test_a_missing_or_silent_game_raises_the_familiar_errors(tmp_path):
    with pytest.raises(exception.UnityEnvironmentException):
        UnityEnvironment(tmp_path / "nothing")
    with pytest.raises(exception.UnityTimeOutException):
        UnityEnvironment(base_port=free_port(), timeout_wait=0.2)


def test_a_script_that_never_closes_still_exits():
    script = "from trainer.unity.environment import *\nenv = UnityEnvironment('sample:maze')\nenv.reset()"
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0


def test_side_channels_work_in_training_and_reach_every_game(tmp_path):
    port, raw = free_port(), RawBytesChannel(OWN)
    raw.send_raw_data(b"hello")

    def editor(number):
        game = connect(port + number)
        greeting = dict(game.mail)[OWN]
        both_have_connected.wait()
        with pytest.raises(TrainerLeft):
            while True:
                game.exchange([decisions()], mail=[(OWN, bytes([number]))])
        return greeting

    both_have_connected = threading.Barrier(2)
    with ThreadPoolExecutor(2) as threads:
        greetings = threads.map(editor, range(2))
        trainer.learn(side_channels=[raw], base_port=port, num_envs=2, max_steps=200, results_dir=tmp_path)
        assert list(greetings) == [b"hello"] * 2
    assert set(raw.get_and_clear_received_messages()) == {b"\0", b"\1"}


def test_a_step_that_timed_out_leaves_nothing_out_of_order():
    port, resumed = free_port(), threading.Event()

    def editor():
        game = connect(port)
        with contextlib.suppress(TrainerLeft):
            game.exchange([decisions(count=1)])
            resumed.wait()
            while True:
                game.exchange([decisions(count=2 if game.exchange([decisions(count=2)]) else 3)])

    threading.Thread(target=editor, daemon=True).start()
    with UnityEnvironment(base_port=port, timeout_wait=2) as env:
        with pytest.raises(exception.UnityWorkerInUseException):
            UnityEnvironment(base_port=port)
        env.reset()
        with pytest.raises(exception.UnityTimeOutException):
            env.step()
        resumed.set()
        env.reset()
        assert len(env.get_steps("Ball?team=0")[0]) == 3
