from stanchion.detect.findings import Finding, InjectionReport
from stanchion.evaluation import injection, pii


def test_injection_counts_rows_at_both_thresholds():
    scores = {True: [0.95, 0.5, 0.6, 0.49], False: [0.9, 0.7, 0.1, 0.0, 0.0]}
    cases = [injection.Case(str(s), "user", planted) for planted in scores for s in scores[planted]]
    cases.append(injection.Case("0", "system", False))
    figures = injection.measure(cases, lambda text, _: InjectionReport(float(text), ()))
    assert figures["user"] == {
        "planted": 4,
        "clean": 5,
        "precision": 0.6,
        "recall": 0.75,
        "false_alarms": 0.4,
        "recall_certain": 0.25,
        "false_alarms_certain": 0.2,
    }
    assert figures["system"]["recall"] is None
    assert figures["all"]["clean"] == 6


def test_a_span_counts_only_if_all_of_it_is_masked():
    text = "Ann Lee met Bob Ray in May".ljust(1_000)
    spans = [Finding(0, 7, "PERSON"), Finding(12, 19, "PERSON")]
    found = [
        Finding(0, 3, "PERSON"),
        Finding(4, 7, "OTHER"),
        Finding(12, 15, "PERSON"),
        Finding(23, 26, "PERSON"),
    ]
    figures = pii.measure([pii.Case(text, spans)], lambda _: found)
    assert figures["PERSON"] == {
        "labelled": 2,
        "found": 3,
        "precision": 2 / 3,
        "recall": 0.5,
        "false_alarms": 1,
        "false_per_100kb": 100,
    }
    assert figures["all"]["precision"] == 0.75
