"""The line's state for Prometheus."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inspector.contracts.messages import Gap, Health
from inspector.contracts.registers import MODES, STALLED_S, STATES
from inspector.outputs.web.live import Live


def _gauges(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"inspector_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _counters(name: str, label: str, values: Mapping[Any, int]) -> Metric:
    family = CounterMetricFamily(
        f"inspector_{name}", f"Since the start, by {label}", labels=[label]
    )
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _of_health(health: Health) -> Iterator[Metric]:
    yield _counters("triggers", "outcome", health.counters.model_dump(exclude={"triggers"}))
    yield _counters("decisions", "status", health.statuses)
    yield _counters("losses", "cause", health.losses)
    states = {state: state == health.state for state in STATES}
    yield _gauges("state", "1 for the present state", "state", states)
    alarms = {alarm.code: 1 for alarm in health.alarms}
    yield _gauges("alarm", "1 for each active alarm", "code", alarms)
    yield _gauges("model", "1 for the model in use", "id", {health.model: 1})
    if health.gap:
        yield from _of_gap(health.gap)


def _of_gap(gap: Gap) -> Iterator[Metric]:
    modes = {mode: mode == gap.mode for mode in MODES[1:]}
    yield _gauges("gap_mode", "1 for the present mode", "mode", modes)
    values = {
        "setpoint": gap.setpoint_um,
        "readback": gap.readback_um,
        "deviation": gap.deviation_um,
    }
    known = {kind: value for kind, value in values.items() if value is not None}
    yield _gauges("gap_um", "The roll gap", "kind", known)


class LineCollector(Collector):
    def __init__(self, live: Live) -> None:
        self._live = live

    def collect(self) -> Iterator[Metric]:
        live = self._live
        up = live.status is not None and live.age_s < STALLED_S
        yield GaugeMetricFamily("inspector_up", "Whether the control loop answers", up)
        if not live.status:
            return
        yield from _of_health(live.status.health)
        span = "The span of the recent frames that are kept"
        yield GaugeMetricFamily("inspector_ring_seconds", span, live.frames.seconds)
        if newest := live.frames.newest():
            latency_s = json.loads(newest.decision)["latency_ms"] / 1000
            yield GaugeMetricFamily("inspector_latency_seconds", "Of the last decision", latency_s)
        if size := (live.result or {}).get("size"):
            points = {point: size[point] for point in ("d10", "d50", "d90")}
            yield _gauges(f"size_{size['unit']}", "Of the last window", "point", points)
