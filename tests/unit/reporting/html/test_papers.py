"""The HTML report on the papers."""

import pandas as pd
from helpers.scores import add_external_method, create_fits

from causalshift.evaluation.claims import evaluate_claims
from causalshift.reporting.html.papers import write_papers_report


def test_report_has_the_verdicts_and_names_an_external_method_once(tmp_path):
    tables = {"first": add_external_method(create_fits(), "fastica")}
    tables["second"] = tables["first"]
    claim = {"says": "a < b", "kind": "recovery", "experiments": ["first"], "of": {"data": "a"}}
    published_values = pd.DataFrame(columns=["data", "score", "method", "value"])
    verdicts = evaluate_claims({"fig1/a": claim}, tables, published_values)
    write_papers_report(
        verdicts, tables, {}, {}, {"torch": "9.87"}, tmp_path / "report.html", ["", "A note."]
    )
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert html.count('<td class="success"><b>reproduced</b>') == 2
    assert "a &lt; b" in html
    assert "9.87" in html
    assert html.count('class="banner warning"') == 1
    assert html.count("fastica") == html.count("fastica is an external method") == 1
    assert "<td>all, shared fits once</td><td>9</td>" in html
