import struct
import sys

from communicator.game import Parameter
from communicator.unity import schema, side_channels
from tests.support.command import write_build
from tests.support.outside import needs_posix

# A build that writes its arguments and the trainer's two handshake replies to its log.
EAVESDROPPER = """
import sys, grpc
from communicator.unity import schema
argument = lambda name: sys.argv[sys.argv.index(name) + 1]
channel = grpc.insecure_channel("localhost:" + argument("--mlagents-port"), [("grpc.enable_http_proxy", 0)])
call = channel.unary_unary(schema.METHOD_PATH)
hello = schema.Message(header={"status": 200}, output={"introduction": {"api_version": "1.5.0"}})
replies = [call(hello.SerializeToString()), call(schema.Message(header={"status": 200}).SerializeToString())]
with open(argument("-logFile"), "w") as log:
    print(" ".join(sys.argv[1:]), *(reply.hex() for reply in replies), sep="\\n", file=log)
call(schema.Message(header={"status": 400}).SerializeToString())
"""


@needs_posix
def test_each_game_gets_the_settings_and_seeds_of_its_own(command):
    (command.folder / "game.py").write_text(EAVESDROPPER)
    write_build(command.folder / "Game.x86_64", f'exec "{sys.executable}" game.py "$@"')
    config = command.config(
        "environment_parameters:\n  size: 3\n  mass: {sampler_type: uniform, sampler_parameters: {}}"
    )
    command.run(
        *(config, "--env", "Game", "--num-envs", 2, "--seed", 40, "--num-areas", 6, "--time-scale", 2),
        *("--no-graphics-monitor", "--max-lifetime-restarts", 0, "--env-args", "--level", "7"),
    )

    sampler_seeds = set()
    for game in (0, 1):
        arguments, *replies = (command.run_folder / f"run_logs/Player-{game}.log").read_text().splitlines()
        first, second = (schema.Message.FromString(bytes.fromhex(reply)).input for reply in replies)
        assert arguments.endswith("--level 7") and ("-nographics" in arguments) == (game == 1)
        assert (first.welcome.seed, first.welcome.num_areas) == (40 + game, 6)
        assert (
            side_channels.frame(side_channels.ENGINE, struct.pack("<if", 2, 2.0)) in second.step.side_channel
        )
        assert side_channels.pack_parameter("size", Parameter("constant", (3,))) in second.step.side_channel
        sampler_seeds.add(second.step.side_channel[-16:-12])
    assert len(sampler_seeds) == 2
