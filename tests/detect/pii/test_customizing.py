import json

import numpy as np
import onnx
import pytest
import spacy
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

from stanchion.detect.pii import PiiDetector
from stanchion.detect.pii.settings import PiiSettings

RECOGNIZERS = r"""
recognizers:
  - name: Badge
    supported_language: en
    supported_entity: BADGE
    patterns: [{name: badge, regex: '\bB-\d{5}\b', score: 0.9}]
  - name: Locker
    supported_entity: LOCKER
    supported_languages: [{language: en, context: [locker]}]
    patterns: [{name: weak, regex: '\b\d{3}\b', score: 0.05}]
  - name: Ranks
    supported_entity: RANK
    deny_list: [Lt., Colonel]
  - {name: AuAbnRecognizer, type: predefined}
  - {name: UuidRecognizer, type: predefined, enabled: false}
"""


def with_recognizers(tmp_path, content):
    path = tmp_path / "recognizers.yaml"
    path.write_text(content, encoding="utf-8-sig", newline="\r\n")
    return PiiDetector(PiiSettings(recognizers=[path]))


def test_recognizers_in_presidio_yaml(tmp_path, values):
    detector = with_recognizers(tmp_path, RECOGNIZERS)
    assert values(detector, "工牌B-12345丢了") == [("B-12345", "BADGE")]
    assert values(detector, "Of 300 in all, locker 217 is mine.") == [("217", "LOCKER")]
    assert values(detector, "a colonel, not colonels") == [("colonel", "RANK")]
    assert values(detector, "51824753556 but not 51824753557") == [("51824753556", "AU_ABN")]
    assert {"BADGE", "LOCKER", "RANK", "AU_ABN"} <= detector.types
    assert "UUID" not in detector.types


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "expected a list"),
        ("recognizers: [{name: Nope, type: predefined}]", "no pattern recognizer named 'Nope'"),
        ("recognizers: [{supported_entity: X}]", "patterns"),
        ("recognizers: [{supported_entity: my id, deny_list: [a]}]", "in capitals"),
        (
            "recognizers: [{supported_entity: X, patterns: [{name: x, regex: (, score: 1}]}]",
            "missing",
        ),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=rf"recognizers\.yaml: .*{cause}"):
        with_recognizers(tmp_path, content)


def test_allow_and_deny_lists(values):
    settings = PiiSettings(
        allow=["*@acme.com", "ada lovelace"], deny={"PROJECT": ["Blue Falcon", "蓝鹰"]}
    )
    text = (
        "Ask Ada Lovelace (help@ACME.com, not x@acme.com.evil.org) about blue falcon. 关于蓝鹰计划"
    )
    assert values(PiiDetector(settings), text) == [
        ("x@acme.com.evil.org", "EMAIL_ADDRESS"),
        ("blue falcon", "PROJECT"),
        ("蓝鹰", "PROJECT"),
    ]


@pytest.fixture
def classifier(tmp_path):
    """A token classifier for which `the widget` is a person and `gadget` a firm."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "the": 1, "widget": 2, "gadget": 3}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    labels = dict(enumerate(["O", "B-PER", "I-PER", "B-ORG"]))
    (tmp_path / "config.json").write_text(json.dumps({"id2label": labels}))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["logits"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, "tokens", 4])],
        [numpy_helper.from_array(np.eye(4, dtype=np.float32), "table")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path


def test_an_onnx_token_classifier_reads_the_whole_text(classifier, values):
    text = "so on \ud800 " * 4000 + "the widget and a gadget"
    detector = PiiDetector(PiiSettings(classifier={"folder": classifier}))
    assert values(detector, text) == [("the widget", "PERSON")]
    detector = PiiDetector(
        PiiSettings(classifier={"folder": classifier, "labels": {"ORG": "FIRM"}})
    )
    assert values(detector, text) == [("gadget", "FIRM")]
    with pytest.raises(ValueError, match="`labels` names none of"):
        PiiDetector(PiiSettings(classifier={"folder": classifier, "labels": {"X": "FIRM"}}))


def test_a_presidio_nlp_engine(tmp_path, values):
    pipeline = spacy.blank("en")
    patterns = [{"label": "PERSON", "pattern": "widget"}, {"label": "GPE", "pattern": "town"}]
    pipeline.add_pipe("entity_ruler").add_patterns(patterns)
    pipeline.to_disk(tmp_path / "model")
    engine = {
        "nlp_engine_name": "spacy",
        "models": [{"lang_code": "en", "model_name": str(tmp_path / "model")}],
    }
    path = tmp_path / "engine.yaml"
    path.write_text(json.dumps(engine))
    assert values(PiiDetector(PiiSettings(nlp_engine=path)), "a widget in town") == [
        ("widget", "PERSON")
    ]
    path.write_text("nlp_engine_name: none")
    with pytest.raises(ValueError, match="cannot load the PII NLP engine"):
        PiiDetector(PiiSettings(nlp_engine=path))
