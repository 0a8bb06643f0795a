"""What C# gives to Academy.Instance.StatsRecorder."""

from collections import defaultdict

from communicator.game import Aggregation
from communicator.unity import side_channels
from trainer.unity.side_channel.side_channel import IncomingMessage, SideChannel

StatsAggregationMethod = Aggregation
StatList = list[tuple[float, Aggregation]]
EnvironmentStats = dict[str, StatList]


class StatsSideChannel(SideChannel):
    def __init__(self) -> None:
        super().__init__(side_channels.STATS)
        self.stats: EnvironmentStats = defaultdict(list)

    def on_message_received(self, msg: IncomingMessage) -> None:
        name, value, aggregation = side_channels.read_stat(msg.get_raw_bytes())
        self.stats[name].append((value, aggregation))

    def get_and_reset_stats(self) -> EnvironmentStats:
        stats, self.stats = self.stats, defaultdict(list)
        return stats
