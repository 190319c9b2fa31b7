"""Whatever is sent to a route, the answer is never a server error."""

import re
from contextlib import suppress
from pathlib import Path

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from support.desk import token


def test_generated_requests_get_clear_answers(own_desk):
    desk = own_desk()
    schema = schemathesis.openapi.from_url(f"{desk.url}/openapi.json")
    desk.chat("Hello", agent="other", session="known").raise_for_status()
    known = {"id": desk.hold(), "name": "other", "agent": "other", "session": "known"}
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 25

    for operation in operations:
        for mode in GenerationMode:

            @settings(
                max_examples=5,
                derandomize=True,
                deadline=None,
                database=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(generation_mode=mode))
            def send(case):
                check(case)
                # Once more with names that exist, so as to get past the 404.
                for part in (case.path_parameters, case.body):
                    if isinstance(part, dict):
                        part.update({name: known[name] for name in known.keys() & part.keys()})
                check(case)

            def check(case):
                headers = {"Authorization": f"Bearer {token('root')}"}
                answer = case.call_and_validate(headers=headers, checks=[not_a_server_error])
                assert answer.status_code < 400 or answer.json()["error"]["message"]

            with suppress(Unsatisfiable):  # A route without parameters has no invalid request.
                send()


def test_the_manual_lists_every_route_and_no_other(desk):
    manual = (Path(__file__).parents[2] / "docs" / "admin-api.md").read_text("utf-8")
    paths = desk.http.get("/openapi.json").json()["paths"]
    served = {(verb.upper(), path) for path in paths for verb in paths[path] if "/api/" in path}

    assert set(re.findall(r"`(GET|POST|DELETE) (/api/[^`?]+)", manual)) == served
