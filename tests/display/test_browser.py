import json

import pandas as pd
from bs4 import BeautifulSoup

from relprobe.display.browser import browser


def test_failures_that_keep_the_meaning_come_first():
    table = pd.DataFrame({"index": range(20), "rules": ["paper", "meaning"] * 10})
    box = BeautifulSoup(browser(table).data, "html.parser").select_one(".failures")
    indices = [index for _, index in json.loads(box["data-table"])["rows"]]
    assert sorted(indices[:10]) == list(range(1, 20, 2))
