import math
import socket

import numpy as np
import pytest

from inspector.contracts import commands
from inspector.errors import UsageError
from inspector.runtime.channel import Channel, Unreadable
from inspector.runtime.output_checks import checked


@pytest.mark.parametrize(
    "message",
    [
        "text",
        np.zeros(3),
        commands.Hold,
        commands.Command("me"),
        commands.AlarmReport(None, True),
        commands.AlarmReport("jam", True, KeyError()),
        commands.AlarmReport("jam", True, "\udcff"),
        commands.Loss("rows", "many"),
        commands.ActionDone("sweep", "me", {1, 2}),
        commands.ClipSaved(None),
        commands.PlcWrite([1], 0.0),
        commands.PlcWrite({}, math.nan),
        commands.Stored({"decision": None}),
        commands.SwitchModel("me", [1]),
    ],
)
def test_a_message_of_a_wrong_type_is_refused(message):
    with pytest.raises(UsageError):
        checked(message)


def test_a_numpy_number_becomes_a_plain_one():
    assert type(checked(commands.Loss("rows", np.int64(3))).count) is int


class Unbuildable:
    def __reduce__(self):
        return int, ("no number",)


def test_a_message_that_cannot_be_rebuilt_costs_no_other():
    sender, receiver = map(Channel, socket.socketpair())
    sender.send(Unbuildable())
    sender.send("next")
    first, second = receiver.receive()
    sender.close()
    receiver.close()
    assert (type(first), second) == (Unreadable, "next")
