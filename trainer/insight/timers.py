"""Where a run's time went, in the tree layout of mlagents-learn's timers.json."""

from typing import Any

from trainer.collect.director import Director


def time_report(director: Director, total_seconds: float) -> dict[str, Any]:
    """The root's own time is start-up, the games and the connection to them."""
    responding, learning, response_count = director.time_spent
    update_count = sum(brain.update_count for brain in director.brains.values())
    acting = responding - learning
    return {
        "name": "root",
        "total": total_seconds,
        "count": 1,
        "self": total_seconds - acting - learning,
        "children": {
            "acting": {"total": acting, "count": response_count, "self": acting},
            "waiting_for_updates": {"total": learning, "count": update_count, "self": learning},
        },
    }
