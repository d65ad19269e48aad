"""The line's state for Prometheus."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inspector.services.web.live import Live
from inspector_drivers.registers import MODES, STALLED_S, STATES


def _labelled(family: CounterMetricFamily | GaugeMetricFamily, values: dict[str, float]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family


def _gauges(name: str, text: str, label: str, values: dict[str, float]) -> Metric:
    return _labelled(GaugeMetricFamily(f"inspector_{name}", text, labels=[label]), values)


class LineCollector(Collector):
    def __init__(self, live: Live) -> None:
        self._live = live

    def collect(self) -> Iterator[Metric]:
        live = self._live
        up = live.status is not None and live.age_s < STALLED_S
        yield GaugeMetricFamily("inspector_up", "Whether the frame loop answers", up)
        if not live.status:
            return
        health, state = live.status["health"], live.state()
        outcomes = {name: count for name, count in health["counters"].items() if name != "triggers"}
        for name, label, counts in (
            ("triggers", "outcome", outcomes),
            ("decisions", "status", health["statuses"]),
        ):
            yield _labelled(
                CounterMetricFamily(
                    f"inspector_{name}", f"Since the start, by {label}", labels=[label]
                ),
                counts,
            )
        yield _gauges(
            "state", "1 for the present state", "state", {s: s == health["state"] for s in STATES}
        )
        yield _gauges(
            "alarm",
            "1 for each active alarm",
            "code",
            {alarm["code"]: 1 for alarm in health["alarms"]},
        )
        yield _gauges("model", "1 for the model in use", "id", {health["model"]: 1})
        yield GaugeMetricFamily(
            "inspector_ring_seconds", "The span of the recent frames that are kept", state["ring_s"]
        )
        if decision := live.decision:
            yield GaugeMetricFamily(
                "inspector_latency_seconds", "Of the last decision", decision["latency_ms"] / 1000
            )
        if size := (state["result"] or {}).get("size"):
            yield _gauges(
                f"size_{size['unit']}",
                "Of the last window",
                "point",
                {d: size[d] for d in ("d10", "d50", "d90")},
            )
        if gap := health["gap"]:
            yield _gauges(
                "gap_mode",
                "1 for the present mode",
                "mode",
                {m: m == gap["mode"] for m in MODES[1:]},
            )
            values = {
                name[:-3]: value
                for name, value in gap.items()
                if name.endswith("_um") and value is not None
            }
            yield _gauges("gap_um", "The roll gap", "kind", values)
