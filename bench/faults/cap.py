"""Three replicas on Redis, and more requests at once than one cap has room for."""

import asyncio
import math
from collections import Counter
from contextlib import ExitStack

from bench.faults.common import CHAT, SECRET, Client, chat, redis, require, tag
from bench.rig import TOKEN, configuration, gateway, table
from stanchion.demo.model_server import ModelServer
from stanchion.demo.script import Say

_REPLICAS = 3
_INPUT, _OUTPUT = 20, 1000


def _longest_answer(seen):
    return Say("Done.", input_tokens=_INPUT, output_tokens=seen.body["max_tokens"], delay=0.5)


async def run(folder, scale):
    count, client = round(1000 * scale), Client()
    cap = count * 0.00025
    with ModelServer(_longest_answer) as model, redis(folder) as url, ExitStack() as stack:
        replicas = []
        for number in range(_REPLICAS):
            config = configuration(model.url, redis=url)
            config["agents"]["bench"]["budget"] = {"day_usd": cap}
            replicas.append(stack.enter_context(gateway(folder / str(number), config, SECRET)))
        answers = await asyncio.gather(
            *(
                client.send(replicas[n % _REPLICAS].url + CHAT, chat(tag(), max_tokens=_OUTPUT))
                for n in range(count)
            )
        )
        views = [await client.send(f"{r.admin_url}/api/agents/bench", key=TOKEN) for r in replicas]
    price = config["models"]["gpt-4o-mini"]["price"]
    limits = [seen.body["max_tokens"] for seen in model.requests]
    billed = sum(_INPUT * price["input"] + limit * price["output"] for limit in limits) / 1e6
    spent = [view["spend"]["day_usd"] for _, view in views]
    statuses = Counter(status for status, _ in answers)
    table(
        ("Requests", "Statuses", "Cap, USD", "The provider's bill", "Spent, by each replica"),
        [(count, dict(statuses), str(cap), f"{billed:.6f}", [round(usd, 6) for usd in spent])],
    )
    require(billed <= cap, "the provider's bill is within the cap")
    require(billed > 0.9 * cap, "the cap was reached")
    require(statuses[200] == len(limits), "only answered requests reached the provider")
    require(statuses.keys() <= {200, 403, 429}, "the rest were refused for the budget")
    require(all(math.isclose(usd, billed) for usd in spent), "every replica shows the bill")
