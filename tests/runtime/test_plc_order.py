import math

from inspector.contracts.commands import PlcHeard
from inspector.line.events import Inspected, ModelInstalled
from inspector.runtime.plc_order import PATIENCE_S, PlcOrder
from inspector_drivers.frames import Frame, Span


def triggered_at(time_s):
    return Inspected(Frame(0, 0, "", None, triggered=Span(time_s, time_s)), None, None)


def heard_until(time_s):
    order = PlcOrder()
    order.id_came_through("modbus")
    order.heard("modbus", PlcHeard(time_s))
    return order


def test_a_frame_and_what_follows_it_wait_for_the_server_that_brings_the_ids():
    order = heard_until(9.9)
    events = [triggered_at(10), ModelInstalled()]
    order.heard("opcua", PlcHeard(10.1))
    assert not list(order.release(events, 10.1))
    order.heard("modbus", PlcHeard(10.1))
    assert list(order.release([], 10.2)) == events
    assert events[0].plc_heard_s == math.inf


def test_a_frame_that_has_waited_too_long_says_what_is_unheard():
    order = heard_until(9.9)
    assert not list(order.release([triggered_at(10)], 10))
    assert [each.plc_heard_s for each in order.release([], 10 + PATIENCE_S)] == [9.9]
