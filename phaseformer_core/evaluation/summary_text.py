"""A summary of episodes, in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..sims.base import Published
from .episodes import SETTLING

#: The keys that any summary may have. The others are its simulator's own metrics.
GENERAL = {
    *("protocol", "episodes", "outcomes", "stop_reasons", "mean_seconds", "failed_seeds"),
    *("successes", "success_rate", "success_interval", "self_stopped_successes"),
    *("episode_score", "episode_score_interval"),
}


def describe(summary: Mapping[str, Any], published: Published | None) -> str:
    """The result of `metrics.summarise`, under a heading that states the protocol."""
    successes, episodes = summary["successes"], summary["episodes"]
    rate, low, high = map(percent, (summary["success_rate"], *summary["success_interval"]))
    rows = {"success": f"{rate} ({successes:,} of {episodes:,}; 95% interval {low} to {high})"}
    if not published and (stopped := successes - summary["self_stopped_successes"]):
        rows["of those"] = f"{stopped:,} stopped by the time limit or a guard"
    if "episode_score" in summary:
        score, (least, most) = summary["episode_score"], summary["episode_score_interval"]
        rows["episode score"] = f"{score:.4f} (95% interval {least:.4f} to {most:.4f})"
    rows["outcomes"] = _counts(summary["outcomes"])
    if summary["stop_reasons"]:
        rows["stop reasons"] = _counts(summary["stop_reasons"])
    for name in [name for name in summary if name not in GENERAL]:
        values, is_share = np.ravel(summary[name]), name.endswith("_shares")
        if len(values) > is_share:  # a lone share is always the whole
            texts = (percent(value) if is_share else f"{value:.4g}" for value in values)
            rows[name.replace("_", " ")] = ", ".join(texts)
    rows["mean duration"] = f"{summary['mean_seconds']:.1f} s"
    return "\n".join([_heading(published), *(f"  {k:<14} {text}" for k, text in rows.items())])


def percent(share: float) -> str:
    """To a tenth of a point, without rounding any failure away."""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def _heading(published: Published | None) -> str:
    if not published:
        return f"Default protocol: the controller stops itself, and is judged {SETTLING:g} s later"
    if published.ends_on_success:
        return f"Published protocol: ends at the first success, within {published.steps} steps"
    return f"Published protocol: judged after exactly {published.steps} steps"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
