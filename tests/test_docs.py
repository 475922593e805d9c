"""Run the Python examples in the docs, and check the output that they show."""

import doctest
import re

import pandas as pd
import yaml

import ccal
from ccal.datasets.variables import DECLARED
from tests.conftest import ROOT, sample


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "posteriors").mkdir()
    for seed, name in enumerate(("first", "second")):
        pd.DataFrame(sample(seed=seed)).to_csv(tmp_path / "posteriors" / f"{name}.csv")
    blocks = re.findall(r"```pycon\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, "python.md", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.failed == 0
    assert outcome.attempted > 20


def test_every_variable_is_documented():
    page = (ROOT / "docs" / "stores.md").read_text()
    assert [name for kind in DECLARED.values() for name in kind if f"`{name}`" not in page] == []


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"


def test_the_citation_is_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == ccal.__version__
