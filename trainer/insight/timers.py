"""Where a run's time went, in the tree layout of mlagents-learn's timers.json."""

from typing import Any

from trainer.collect.collector import Collector


def time_report(collector: Collector, total_seconds: float) -> dict[str, Any]:
    """The root's own time is start-up, the games and the connection to them."""
    learning = collector.seconds_waiting_for_updates
    update_count = sum(brain.update_count for brain in collector.brains.values())
    acting = collector.seconds_responding - learning
    return {
        "name": "root",
        "total": total_seconds,
        "count": 1,
        "self": total_seconds - acting - learning,
        "children": {
            "acting": {"total": acting, "count": collector.response_count, "self": acting},
            "waiting_for_updates": {"total": learning, "count": update_count, "self": learning},
        },
    }
