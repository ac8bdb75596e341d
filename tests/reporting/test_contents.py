import docx
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from dca_accessor import Fit
from dca_accessor.reporting.charts import slider_ticks
from dca_accessor.reporting.explorer import whole_people
from tests.helpers import DATA, thin
from tests.reporting.cases import HOSTILE, hostile, hundred, page_of


def test_the_readme_example_is_one_small_file_with_every_group(opening, tmp_path):
    page = page_of(opening, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    links = [x[name] for _, x in page.tags for name in ("src", "href") if name in x]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert len(page.groups) == 8
    assert all(" ".join(x.split()) in page.text for x in opening.dca.methods().splitlines())
    assert not plt.get_fignums()


def test_a_yes_no_rule_is_read_out_as_counted_by_hand(tmp_path):
    page = page_of(hundred().dca.net_benefit("ill", ["test", "never"]), tmp_path)
    view = page.view("20%")
    assert view["counts"] == [150, 50, 100, 700]
    assert (view["benefit"], view["treat_all"]) == ("125", "0")
    # It beats Treat all above 5/75, and Treat none below 15/25.
    answers = [page.view(q)["answer"] for q in ("6%", "7%", "59%", "60%", "61%")]
    assert answers == ["Apparently not.", "Apparently.", "Apparently.", "No.", "Apparently not."]
    assert ["test", "7% to 59%"] in page.rows
    assert ["All", "100", "20", "20.0%"] in page.rows
    assert "95% CI" not in page.text

    assert page.view("30%", model=1)["counts"] == [0, 200, 0, 800]
    assert page.view("30%", model=1)["reason"].endswith("does no better than treating no one.")
    assert ["never", "none"] in page.rows


def test_yes_and_no_are_said_only_where_the_interval_decides(tmp_path):
    thresholds = [0.005, 0.3, 0.55, 0.65, 0.9]
    ds = hundred().dca.net_benefit("ill", "test", thresholds=thresholds, bootstrap=400, rng=0)
    page = page_of(ds, tmp_path)
    answers = [view["answer"] for view in page.groups[0]["views"][0]]
    assert answers == ["No.", "Yes.", "Perhaps.", "Apparently not.", "No."]
    assert ["test", "30% to 55%", "30%"] in page.rows


def test_the_people_make_1000_and_none_is_off_by_a_whole_person():
    exact = 1000 * np.random.default_rng(0).dirichlet([0.3] * 4, 5000)
    counts = whole_people(exact * 0.686)
    assert (counts.sum(axis=1) == 1000).all()
    assert abs(counts - exact).max() < 1
    assert whole_people(np.array([10.4, 20.4, 30.1, 939.1])).tolist() == [10, 20, 30, 940]
    assert whole_people(np.array([1.0, 0, 2, 0])).tolist() == [333, 0, 667, 0]
    assert whole_people(np.array([1.0, -1e-3, 0, 1])).tolist() == [500, 0, 0, 500]


def test_a_rare_outcome_opens_near_its_prevalence_with_digits_that_show_it(tmp_path):
    frame = pd.DataFrame({"ill": np.arange(10_000) < 30, "risk": 0.001})
    frame.loc[10:509, "risk"] = 0.04
    ds = frame.dca.net_benefit("ill", "risk", thresholds=np.arange(1, 51) / 1000)
    page = page_of(ds, tmp_path)
    assert "At a threshold of 0.2%" in page.text[:1000]
    view = page.view("1%")
    assert (view["counts"], view["benefit"]) == ([2, 1, 48, 949], f"{2 - 48 / 99:.2f}")


def test_the_slider_is_labelled_at_its_steps_where_the_grid_is_uneven():
    grid = np.r_[np.arange(50) / 1000, np.arange(5, 56) / 100]
    assert slider_ticks(grid) == [(0, "0%"), (20, "2%"), (50, "5%"), (65, "20%"), (100, "55%")]


@thin
def test_a_group_without_estimates_gets_no_verdict_and_does_not_open_the_page(gbsg, tmp_path):
    early = gbsg.query("years < 4").assign(site="early", status=0)
    frame = pd.concat([early, gbsg.head(200).assign(site="late")])
    ds = frame.dca.net_benefit("status", "pgr_5", time="years", horizons=5, by="site")
    page = page_of(ds, tmp_path)
    assert {(v["answer"], len(v["counts"])) for v in page.groups[0]["views"][0]} == {
        ("Unknown.", 0)
    }
    assert ["early", "pgr_5", "not estimable"] in page.rows
    assert "Unknown." not in page.text


@thin
def test_many_centres_are_cut_into_figures_that_fit_a_page(biopsy, tmp_path):
    frame = biopsy.assign(centre=np.arange(len(biopsy)) % 10)
    ds = frame.dca.net_benefit("cancer", "calibrated", by="centre", thresholds=[0.1, 0.2])
    page = page_of(ds, tmp_path)
    assert page.count("img") == 2
    assert "Decision curves: centre = 9." in page.text
    assert sum("open" in x for tag, x in page.tags if tag == "details") == 3


@thin
def test_everyone_comes_first_and_a_small_groups_note_is_in_its_caption(tmp_path):
    frame = hundred().assign(g=np.arange(100) % 4 == 0)
    ds = frame.dca.net_benefit("ill", "test", by="g", margins=True, thresholds=0.2)
    text = page_of(ds, tmp_path).text
    assert "Table 2. Net benefit at selected thresholds: all g groups." in text
    assert "selected thresholds: g = True. Only 5 events." in text


def test_a_format_1_dataset_is_reported_in_any_order_and_down_to_one_point(tmp_path):
    ds = xr.load_dataset(DATA / "format_1.nc").sel(definition="composite", horizon=120)
    expected = ds.sel(sex="M").dca.interpret("Cox", 0.5).partition(": ")[2][1:]
    page = page_of(ds.isel(threshold=[2, 0, 1]).transpose("sex", ...), tmp_path)
    assert [view["threshold"] for view in page.groups[1]["views"][0]] == ["5%", "10%", "50%"]
    assert page.view("50%", group=1)["sentence"].endswith(expected)
    point = page_of(ds.sel(sex="M", model="Cox", threshold=0.5), tmp_path)
    assert expected in point.text


def test_joined_calls_are_reported_without_the_methods_of_the_first(tmp_path):
    parts = [hundred().dca.net_benefit("ill", "test", thresholds=q) for q in (0.1, 0.2)]
    page = page_of(xr.concat(parts, "threshold", data_vars="all"), tmp_path)
    assert "methods cannot be given here" in page.text
    assert "We used" not in page.text
    assert page.view("20%")["counts"] == [150, 50, 100, 700]


def test_calls_joined_without_labels_are_numbered_and_masked_thresholds_do_not_open(tmp_path):
    ds = hundred().dca.net_benefit("ill", "test", thresholds=[0.1, 0.2])
    page = page_of(xr.concat([ds.where(ds["threshold"] < 0.2)] * 2, "run"), tmp_path)
    assert page.groups[1]["basis"].startswith("For run = 1:")
    assert "At a threshold of 10%" in page.text[:1000]


@thin
def test_calls_that_share_their_counts_each_get_their_own_reading(tmp_path):
    """The second rule is the first turned round, so it flags 5 of the 20 ill and 70 others."""
    parts = [
        frame.dca.net_benefit("ill", "test", thresholds=0.2)
        for frame in (hundred(), hundred().assign(test=lambda f: 1 - f["test"]))
    ]
    rules = pd.Index(["own", "turned"], name="rule")
    page = page_of(xr.concat(parts, rules, "different", "minimal", "equals"), tmp_path)
    counts = [page.view("20%", group=group)["counts"] for group in (0, 1)]
    assert counts == [[150, 50, 100, 700], [50, 150, 700, 100]]


def test_a_model_tested_on_its_own_data_is_named_before_any_verdict(biopsy, tmp_path):
    ds = biopsy.dca.net_benefit("cancer", {"a": Fit("age", cv=None), "b": "test"}, thresholds=0.2)
    page = page_of(ds.assign_coords(model=["Own", "Given", "Treat all", "Treat none"]), tmp_path)
    assert page.text.index("The results flatter “Own”, fitted") < page.text.index("At a threshold")


def test_word_has_the_tables_figures_and_text_of_the_page(gbsg, tmp_path):
    call = {"outcome": "status", "models": ["pgr_3", "clinical_3"], "time": "years", "horizons": 3}
    ds = gbsg.dca.net_benefit(**call, bootstrap=50, rng=0).assign_attrs(unit="women")
    scores = gbsg.dca.performance(**call)
    page = page_of(ds, tmp_path, scores)
    ds.dca.report(tmp_path / "report.docx", scores)
    file = docx.Document(tmp_path / "report.docx")

    people, *tables = (
        [[" ".join(cell.text.split()) for cell in row.cells] for row in table.rows]
        for table in file.tables
    )
    assert [row for table in tables for row in table] == page.rows
    assert [row[2:] for row in tables[1][1:]] == ds.dca.table().values.tolist()
    assert [row[2:] for row in tables[2][1:]] == scores.dca.table().values.tolist()
    assert sum(int(row[-1]) for row in people[1:]) == 1000
    assert len(file.inline_shapes) == page.count("img") + 1 == 3
    texts = [paragraph.text for paragraph in file.paragraphs]
    assert all(text in page.text for text in texts[texts.index("Cohort") :])
    assert "686 people" not in page.text


@pytest.mark.parametrize("suffix", ["html", "docx"])
def test_hostile_labels_stay_text(suffix, tmp_path):
    if suffix == "html":
        page = page_of(hostile(), tmp_path)
        text = page.text
        assert (page.count("script"), page.count("img")) == (2, 1)
    else:
        hostile().dca.report(tmp_path / "report.docx")
        text = " ".join(x.text for x in docx.Document(tmp_path / "report.docx").paragraphs)
    assert all(f"“{name}”" in text for name in [*HOSTILE[:-1], "a b "])
    assert "<img src=x>" in text
