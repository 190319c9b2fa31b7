"""What can happen between the moment that an approval is used and the reply's first byte."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from stanchion.actions.handovers import Handovers
from support.drill import drill, holds_in, order, released_in
from support.gateway import eventually


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with drill(tmp_path_factory.mktemp("release"), "redis", stops=True) as gateway:
        yield gateway


def approve(gateway, *orders):
    holds = holds_in(gateway.propose(*orders))
    assert [gateway.decide(hold).status_code for hold in holds] == [200] * len(orders)
    return holds


def collect_once(gateway, *orders):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(gateway.propose, *orders)
        gateway.halted(orders[0]).unlink()
        assert released_in(reply.result()) == list(orders)
    assert released_in(gateway.propose(*orders)) == []


@pytest.mark.parametrize("others", [0, 1])
def test_an_approval_is_given_back_when_an_outage_keeps_its_call_from_leaving(gateway, others):
    orders = [order(stop="after released"), *(order() for _ in range(others))]
    holds = approve(gateway, *orders)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(gateway.propose, *orders)
        sign = gateway.halted(orders[0])
        gateway.redis.kill()
        sign.unlink()
        refusal = reply.result()
    gateway.redis.start()
    assert refusal.status_code == 503
    eventually(gateway.ready)
    collect_once(gateway, *orders)
    assert {gateway.status(hold) for hold in holds} == {"released"}


def test_an_approval_is_given_back_when_its_client_has_just_left(gateway):
    arguments = order(stop="after released")
    [hold] = approve(gateway, arguments)
    with pytest.raises(httpx.ReadTimeout):
        gateway.propose(arguments, timeout=2)
    sign = gateway.halted(arguments)
    assert gateway.status(hold) == "released"  # for as long as the request lives
    sign.unlink()
    eventually(lambda: gateway.holds("approved", id=hold))
    collect_once(gateway, arguments)
    eventually(lambda: not any(gateway.folder.glob("state/handovers/*")))


def test_only_an_abandoned_file_of_this_boot_proves_that_nothing_left(tmp_path):
    handovers = Handovers(tmp_path)
    under_way, sent, unsent, earlier = (handovers.prepare("hold_1") for _ in range(4))
    sent.begin()
    unsent.abandon()
    earlier.abandon()
    before_a_reboot = (tmp_path / "handovers" / earlier.name).with_suffix(".another-boot")
    (tmp_path / "handovers" / earlier.name).rename(before_a_reboot)
    names = (under_way.name, sent.name, unsent.name, before_a_reboot.name, "")
    assert [name for name in names if handovers.failed(name)] == [unsent.name]
    under_way.abandon()
