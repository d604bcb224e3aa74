import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from engine.evaluate.diagnostics import stability_index
from tests.support import SHOP_SQL, open_task, write_shop

HOSTILE = "</pre><script>alert(1)</script>$x^$ & Ж"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.pictures, self.addresses = set(), "", {}, []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.addresses += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            self.pictures[attributes["alt"]] = [text.text for text in svg.iterfind(".//{*}text")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    shifted = f"-- key: customer_id\nselect * replace (noise + 50 as noise) from ({SHOP_SQL['scoring_rows']})"
    write_shop(
        folder,
        spend=SHOP_SQL["spend"].replace("as spent", f'as "{HOSTILE[6:34]}"').replace("What", HOSTILE),
        scoring_rows=shifted,
    )
    result = open_task(folder).report()
    return result, Page(result.run.files[0].read_text())


def test_the_page_holds_scores_charts_the_audit_and_each_steps_sql(reported):
    result, page = reported
    assert f"{result.score:.4f}" in page.pictures["auc"]
    assert {"ROC", "Feature importance", "Drift"} < set(page.pictures)
    assert "group by customer_id" in page.text
    assert "400 rows" in page.text
    assert "Audit" in page.text
    assert all(address.startswith(("data:", "#")) for address in page.addresses)


def test_the_feature_that_drifts_comes_first(reported):
    assert reported[1].pictures["Drift"][0] == "noise"


def test_names_and_values_stay_text(reported):
    _, page = reported
    assert "script" not in page.tags
    assert HOSTILE in page.text
    assert HOSTILE[6:34] in page.pictures["Feature importance"]


def test_results_and_tables_show_in_a_notebook(reported, shop):
    assert re.search(r"<td[^>]*>constant</td><td[^>]*>0.5000", reported[0]._repr_html_())
    assert shop.table("spend").visits.sum().execute() == 4000


def test_the_stability_index_follows_its_definition():
    before, after = np.repeat([0.0, np.nan], [50, 50]), np.repeat([0.0, np.nan], [80, 20])
    assert stability_index(before, after) == pytest.approx(0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5))
