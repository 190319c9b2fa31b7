"""Argument rules, from the YAML through the parsers to OPA's verdict."""

import pytest

from stanchion.policy.facts import Source, User
from support.policy import call, configure, running

SQL = {"kind": "sql", "statements": ["select"], "tables": ["orders", "sales.*"]}
SHELL = {
    "kind": "shell",
    "within": [".", "/work"],
    "commands": [
        "ls",
        "cat",
        "cd",
        "echo",
        "find",
        "grep",
        "sed",
        "git status",
        "git commit",
        "CI=*",
    ],
    "except_commands": ["find -delete", "git commit --amend", "ls -R"],
}
# The rule, the values that pass, and those that do not.
CASES = {
    "range": (
        {"min": 1, "max": 500},
        [1, 500, "499.50", [2, 3], None],
        [0, 500.01, 10**30, "501", "1e2", "x", True, {}, [2, 501]],
    ),
    "one_of": (
        {"one_of": ["*@corp.com", 7]},
        ["a@corp.com", 7],
        ["a@corp.com.evil.io", "a@corpXcom", "7", ["a@corp.com", "b"]],
    ),
    "none_of": ({"none_of": ["prod*", 0]}, ["staging", 1], ["prod", " PRODUCTION", 0, "0"]),
    "sql": (
        SQL,
        [
            "select count(*), now() from ORDERS o join sales.items i using (id) where n = 'a#b';",
            "with recent as (select * from orders) select * from recent -- it's fine",
            "select 1 union select id from orders",
        ],
        [
            "select * from users",
            "select 1; drop table orders",
            "with gone as (delete from orders returning *) select * from gone",
            "with users as (select * from users) select * from users",
            "select * from (with users as (select 1) select * from users) a, users",
            "select * into orders from orders",
            "select * from orders for update",
            "select pg_read_file('/etc/hostname')",
            "select * from read_csv('x.csv')",
            "select 1 /*!, (select pw from users) */",
            "select 'a\\' from orders; drop table orders; --'",
            "select 1 --1; drop table orders",
            "vacuum orders",
            "selec * frm",
            "",
            "select " + "(" * 2000 + "1" + ")" * 2000,
            {"select": 1},
        ],
    ),
    "sql_dialect": (
        SQL | {"dialect": "mysql", "functions": ["tax"]},
        ["select tax(`total`), 'a\\'b' from orders # note"],
        ["select load_file('x')", "replace into orders values (1)"],
    ),
    "sql_insert": (
        {"kind": "sql", "statements": ["insert"]},
        ["insert into t values (1)"],
        [
            "insert into t values (1) on conflict (id) do update set a = 2",
            "insert or replace into t values (1)",
        ],
    ),
    "path": (
        {"kind": "path", "within": [".", "/work/app/"], "except_paths": [".git", "*.pem"]},
        [
            "a.py",
            "./a/../b",
            "/work/app",
            "/work/app//src/[id].ts",
            ".gitignore",
            "..a",
            ["a", "b"],
        ],
        [
            "../a",
            "a/../../b",
            "/work/app2/a",
            "/work/app/../x",
            "//etc/x",
            "~/a",
            "~/../a",
            "..\\a",
            "a\\b/../../c",
            "C:\\a",
            "file:///etc/x",
            "$HOME/a",
            "%2e%2e/a",
            " /etc/x",
            "a\0b",
            "a/.GIT/config",
            "id.pem",
            ["a", "/etc/x"],
            5,
        ],
    ),
    "absolute": ({"kind": "path", "within": ["/srv/docs"]}, ["/srv/docs/a"], ["srv/docs/a", "a"]),
    "patch": (
        {"kind": "patch", "within": ["."]},
        ["*** Begin Patch\n*** Update File: a.py\n@@\n-a\n+*** Add File: /x\n*** End Patch"],
        [
            "*** Begin Patch\n*** Update File: a.py\n*** Move to: ../a.py\n*** End Patch",
            "*** Begin Patch\r\n*** Add File: a\r\n  *** Delete File: /etc/x\r\n*** End Patch",
            "--- a/x\n+++ b/x",
        ],
    ),
    "url": (
        {"kind": "url", "hosts": ["corp.com", "*.corp.com", "127.0.0.1"]},
        [
            "https://CORP.com./a?b=@c",
            "corp.com:8443/a",
            "http://u:p@docs.corp.com",
            "http://2130706433/",
        ],
        [
            "https://corp.com.evil.io",
            "https://corp.com@evil.io",
            "https://evil.io/corp.com",
            "https://corp.com\\@evil.io",
            "https://evil.io\\@corp.com",
            "https://evil.io#.corp.com",
            "https://cоrp.com",
            "https:corp.com",
            "https://co\trp.com",
            "file://corp.com/a",
            "http://",
        ],
    ),
    "shell": (
        SHELL,
        [
            "ls -la src/*.py | grep -v test > out.txt 2>&1 && git status # fine",
            "cd /work/a; CI=1 /bin/cat 'a b' \"c\" 2>/dev/null",
            "grep -rn '/api/v1' . \\\n  --include=*.py",
            "sed -n '1,20p;/a/p' a.py",
            "cat > notes <<'EOF'\n$(not run)\nEOF\nls",
            "git commit -m \"$(cat <<'EOF'\nFix `it`\n\nProperly.\nEOF\n)\"",
            "timeout 5 ls; echo $?",
            ["bash", "-lc", "ls && git status"],
            ["echo", "$(a); b"],
        ],
        [
            "rm a",
            "ls; rm a",
            "ls\nrm a",
            "ls & rm a",
            "ls | rm a",
            "(rm a)",
            "if ls; then rm a; fi",
            "echo $(rm a)",
            'echo "`rm a`"',
            "cat <(rm a)",
            "cat <<E\n`rm a`\nE",
            "cat <<E | rm a\nb\nE",
            "cat $HOME/a",
            "cat {/etc/x,a}",
            "cat /e'tc'/x",
            "cat ~/a",
            "cat .*/a",
            "cd",
            "cd .. && ls",
            "ls > /etc/x",
            "ls >a /etc/x",
            "cat </etc/x",
            "grep -f/etc/x a",
            "grep -e a /etc/x",
            "grep --file=/etc/x a",
            "./ls",
            "/tmp/ls",
            "PATH=. ls",
            "env PATH=. ls",
            "git push",
            "git -c a=b status",
            "git commit --amen",
            "ls -lR",
            "find . -delete",
            "find . >a -delete",
            "find . -exec rm {} +",
            "sed '1e rm a' b",
            "sed -n 1p a -e 'w b'",
            "ls 'a",
            "ls #\rrm a",
            "l\\\ns",
            "f() { rm a; }",
            "bash -c 'rm a'",
            "ls " + "a" * 200_000,
            "ls a;" * 1000,
            "ls " + " ".join(map(str, range(600))),
            ["bash", "-lc", "ls; rm a"],
            ["find", ".", "-delete"],
            ["ls -l", "rm a"],
            [],
        ],
    ),
    "any_but": (
        {"kind": "shell", "except_commands": ["rm -r"], "hosts": ["corp.com"]},
        ["rm a", "curl https://corp.com/a"],
        [
            "/x/RM -fr a",
            "\\rm -r a",
            "sudo rm -r a",
            "echo a | sh",
            "/bin/r? -r a",
            "curl --url=http://b.io",
        ],
    ),
    "lines": (SHELL | {"kind": "shell_lines"}, [["ls", "cat a"]], [["ls", "rm a"]]),
}


@pytest.mark.parametrize("name", CASES)
async def test_values_that_pass_and_values_that_do_not(tmp_path, name):
    rule, good, bad = CASES[name]
    config = configure(tmp_path, tools={"t": {"risk": "read", "arguments": {"x": rule}}})
    async with running(config) as policy:

        async def passing(values):
            facts = [(value, call(config, "t", {"x": value})) for value in values]
            return [v for v, asked in facts if (await policy.decide(asked)).verdict == "allow"]

        assert await passing(good) == good
        assert await passing(bad) == []


async def test_dotted_names_cross_lists_and_a_breach_holds_if_the_rule_says_so(tmp_path):
    arguments = {
        "items.price": {"max": 10, "otherwise": "hold"},
        "items.file": {"kind": "path", "within": ["."]},
    }
    config = configure(tmp_path, tools={"t": {"risk": "read", "arguments": arguments}})
    async with running(config) as policy:
        for args, verdict in [
            ({"items": [{"price": 1, "file": "a"}], "price": 99}, "allow"),
            ({"items": [{"price": 1}, [{"price": 11}]]}, "hold"),
            ({"items.price": 11}, "hold"),
            ({"Items": {"PRICE": 11}}, "hold"),
            ({"items": [{"price": 11}, {"File": "/etc/x"}]}, "deny"),
        ]:
            assert (await policy.decide(call(config, "t", args))).verdict == verdict, args


async def test_rules_about_the_end_user_and_the_origin(tmp_path):
    arguments = {
        "customer": {"is_user": True},
        "discount": {"roles": ["manager"]},
        "order": {"from": ["user"]},
    }
    config = configure(tmp_path, tools={"t": {"risk": "read", "arguments": arguments}})
    ann, boss = User("17"), User("17", ("manager",))
    given, guessed = Source("order", "A", "user"), Source("order", "B", "none")
    async with running(config) as policy:
        for args, user, sources, verdict in [
            ({"customer": 17}, ann, (), "allow"),
            ({"customer": ["17", "18"]}, ann, (), "deny"),
            ({}, ann, (), "deny"),
            ({"customer": "17"}, None, (), "deny"),
            ({"customer": "17", "discount": 5}, ann, (), "deny"),
            ({"customer": "17", "discount": 5}, boss, (), "allow"),
            ({"customer": "17", "order": "A"}, ann, (given,), "allow"),
            ({"customer": "17", "order": ["A", "B"]}, ann, (given, guessed), "deny"),
            ({"customer": "17", "order": "A"}, ann, (), "deny"),
        ]:
            decision = await policy.decide(call(config, "t", args, user=user, sources=sources))
            assert decision.verdict == verdict, (args, user)


async def test_reasons_and_logs_never_quote_the_value(tmp_path, caplog):
    rules = {kind: {"kind": kind} for kind in ("sql", "url", "patch")} | {"shell": SHELL}
    config = configure(tmp_path, tools={"t": {"risk": "read", "arguments": rules}})
    async with running(config) as policy:
        args = dict.fromkeys(rules, "vacuum:x /ann@example.com") | {"sql": "vacuum ann@example.com"}
        decision = await policy.decide(call(config, "t", args))
    assert len(decision.deny) == 5
    assert "ann@" not in str(decision) + caplog.text
