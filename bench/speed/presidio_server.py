"""Presidio's default engine behind the two routes that LiteLLM's guardrail calls."""

import sys

import tldextract
import uvicorn
from fastapi import FastAPI
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import SpacyNlpEngine

# Its e-mail recognizer would download the list of suffixes.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
engine = AnalyzerEngine(nlp_engine=SpacyNlpEngine([{"lang_code": "en", "model_name": sys.argv[2]}]))
app = FastAPI()


@app.post("/analyze")
async def analyze(body: dict):
    return [
        {"start": hit.start, "end": hit.end, "score": hit.score, "entity_type": hit.entity_type}
        for hit in engine.analyze(body["text"], "en")
    ]


@app.post("/anonymize")
async def anonymize(body: dict):
    text, items, end = body["text"], [], len(body["text"])
    for hit in sorted(body["analyzer_results"], key=lambda hit: -hit["start"]):
        if hit["end"] <= end:
            mask, end = f"<{hit['entity_type']}>", hit["start"]
            text = text[:end] + mask + text[hit["end"] :]
            items.append(hit | {"end": end + len(mask), "text": mask, "operator": "replace"})
    return {"text": text, "items": items}


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
