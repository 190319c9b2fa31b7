"""Text for requests: invented support messages, and Python's own manual and source."""

import argparse
import functools
import json
import random
import re
from pathlib import Path
from pydoc_data.topics import topics

from faker import Faker

_ENGLISH = """\
I ordered a desk lamp last week and the tracking page has not changed since Tuesday.
The invoice shows {n} units although we only received half of them.
Could you check whether the replacement part is back in stock?
We moved the team to the annual plan, and the dashboard still says that the trial ends soon.
The package arrived with a dent in one corner, but the contents look fine.
Our finance department needs the receipt for order {n} before the end of the month.
When I open the report on my phone, the last column is cut off.
I would like to know how long a refund usually takes to show on a statement.
The installer stopped at the second step and said that the disk was full.
It worked well for about three months and then began to make a clicking noise.
Is there a way to export all of our projects at once?
The courier left a card, but the pickup point was closed when I went there.
We are comparing two of your models and mostly care about battery life.
After the update the search is much slower than it used to be.
Please let me know what you need from me to get this sorted out.
The size chart suggested a medium, which turned out to be far too small.
I tried restarting it twice and also swapped the cable for a new one.
Thanks again for the quick help the last time we spoke.
Nobody on our side remembers changing that setting, so it may have been the migration.
The discount was applied in the basket and then disappeared at checkout."""
_ENGLISH_CONTACT = "My name is {name}, and you can reach me at {email}."
_CHINESE = """\
我上周下单的台灯到现在还没有发货，物流信息一直没有更新。
发票上写的是{n}件，但我们实际只收到了一半。
请问这个配件什么时候可以补货？
我们已经换成了年度套餐，后台却仍然提示试用即将到期。
包裹的一角被压坏了，不过里面的东西看起来没有问题。
财务部门需要在月底之前拿到订单{n}的收据。
用手机打开报表的时候，最后一列显示不完整。
想了解一下退款一般几个工作日可以到账。
安装到第二步就停住了，提示磁盘空间不足。
升级之后搜索比以前慢了很多，重启了两次也没有用。
快递员留了取件通知，可是我去的时候驿站已经关门了。
优惠券在购物车里可以用，到了结算页面就消失了。"""
_CHINESE_CONTACT = "我叫{name}，联系电话{phone}。"


@functools.cache
def corpus(kind):
    """About 400 KB. In messages, one sentence in twenty gives contact details."""
    if kind == "manual":
        return re.sub(r"[ \n]{2,}", "\n", " ".join(topics.values()))[:400_000]
    if kind == "code":
        modules = (argparse, json.decoder, functools, random, re._parser)
        return "".join(Path(module.__file__).read_text() for module in modules)
    locale, lines, contact, gap = {
        "english": ("en_US", _ENGLISH, _ENGLISH_CONTACT, " "),
        "chinese": ("zh_CN", _CHINESE, _CHINESE_CONTACT, ""),
    }[kind]
    fake, rng, sentences = Faker(locale), random.Random(1), lines.splitlines()
    fake.seed_instance(1)
    return gap.join(
        contact.format(name=fake.name(), email=fake.email(), phone=fake.phone_number())
        if rng.random() < 0.05
        else rng.choice(sentences).format(n=rng.randrange(10, 99_999))
        for _ in range(5000)
    )


def fresh(kind, size):
    """About `size` bytes that have not been sent before."""
    text, parts = corpus(kind), [f"{random.getrandbits(40)}."]
    length = size // 3 if kind == "chinese" else size
    while length > 0:
        part = min(length, 3000)
        start = random.randrange(len(text) - part)
        parts.append(text[start : start + part])
        length -= part
    return " ".join(parts)
