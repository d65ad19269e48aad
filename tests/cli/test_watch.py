import json
from contextlib import closing

import pytest

from inspector.cli.watch import watch
from inspector.contracts.messages import Counters, Decision, Health
from inspector.stream.publisher import Publisher

PARTS = ["A1", None, "A3"]


def missed(seq, part):
    """Such a decision has no colour, even for a slab."""
    return Decision(
        run="r",
        seq=seq,
        model="m",
        status="missed",
        reason=None,
        grades={},
        frame=seq,
        captured="",
        source="camera",
        part=part,
        latency_ms=0,
    )


def health(seq, product):
    return Health(
        line="test",
        run="r",
        seq=seq,
        state="running",
        product=product,
        model="m",
        alarms=[],
        counters=Counters(),
        statuses={},
    )


def watch_a_line(product, topics, as_json=False):
    """The decisions come before the first health, and the second health is lost."""
    messages = [missed(seq, part) for seq, part in enumerate(PARTS)]
    messages += [health(0, product), health(2, product)]
    with closing(Publisher("tcp://127.0.0.1:*", None, 10)) as publisher:
        subscriptions = len({"health", *topics}) if topics else 1
        turns = 0

        def publish():
            nonlocal subscriptions, turns
            if subscriptions:
                subscriptions -= publisher.serve()
                return True
            while messages:
                publisher.send(messages.pop(0))
            turns += 1
            return turns < 8  # Each turn takes one message.

        watch(publisher.endpoint, topics, True, None, 10, as_json, publish)


def first_words(capsys):
    return [" ".join(line.split()[:2]) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize("product", ["slab", "tiles"])
def test_every_part_gets_a_line(product, capsys):
    watch_a_line(product, ["decision"])
    assert first_words(capsys) == ["part A1", "part unknown", "part A3"]


def test_a_mills_frames_are_thinned(capsys):
    watch_a_line("granular", ["decision"])
    assert first_words(capsys) == ["frame 0"]


@pytest.mark.parametrize(
    ("topics", "others"),
    [
        (["decision"], []),
        (["decision", "health"], ["health", "gap", "health"]),
        (None, ["health", "gap", "health"]),
    ],
)
def test_health_is_printed_only_if_asked_for(topics, others, capsys):
    watch_a_line("granular", topics, as_json=True)
    printed = [json.loads(line)["topic"] for line in capsys.readouterr().out.splitlines()]
    assert printed == ["decision"] * len(PARTS) + others
