import json
import re
from importlib.resources import files
from pathlib import Path

SCRIPTS = Path(str(files("stanchion.admin") / "console" / "js"))
CHINESE = {
    json.loads(english) if english.startswith('"') else english: json.loads(chinese)
    for english, chinese in re.findall(
        r'^  (".*?"|\w+):\s+(".*"),$', (SCRIPTS / "zh.js").read_text("utf-8"), re.MULTILINE
    )
}


def test_every_wording_has_a_translation_and_no_other():
    source = "\n".join(path.read_text("utf-8") for path in SCRIPTS.rglob("*.js"))
    assert set(re.findall(r'\bt\(\s*"([^"]*)"', source)) == set(CHINESE)


def test_translations_keep_their_blanks():
    for english, chinese in CHINESE.items():
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", chinese))
