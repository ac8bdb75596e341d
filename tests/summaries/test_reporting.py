import io

import pandas as pd
import pytest
import xarray as xr

from dca_accessor import Cox, Event, Fit, InputError

TEST = pd.DataFrame({"ill": [1] * 20 + [0] * 80, "test": [1] * 15 + [0] * 5 + [1] * 20 + [0] * 60})


def test_to_frame_has_a_row_per_estimate_and_keeps_selected_labels(opening):
    frame = opening.sel(sex="F").dca.to_frame()
    assert len(frame) == 3 * 100 * 2 * 2
    assert list(frame)[:5] == ["model", "threshold", "horizon", "definition", "sex"]
    assert not any("replicate" in name for name in frame)


def test_useful_range_gives_each_run():
    """The test beats Treat all above 5/65, and Treat none below 15/35."""
    ds = TEST.dca.net_benefit("ill", "test")
    assert ds.dca.useful_range().values.tolist() == [["test", 0.08, 0.42]]
    ds["net_benefit"] = ds.net_benefit.where(ds.threshold != 0.2)
    assert ds.dca.useful_range()[["low", "high"]].values.tolist() == [[0.08, 0.19], [0.21, 0.42]]


def test_the_table_names_its_denominators():
    table = TEST.dca.net_benefit("ill", "test").dca.table(0.2, ["net_benefit", "tp", "ppv", "n"])
    assert table.loc[("20%", "test")].to_dict() == {
        "Net benefit per 1,000 people": "100.0",
        "True positives per 1,000 people": "150.0",
        "Positive predictive value, % of positives": "42.9",
        "Rows": "100",
    }
    assert table.loc[("20%", "Treat none")].iloc[2] == "–"


def test_the_table_has_intervals_and_exports_with_labels_as_text(validation):
    ds = validation.assign_coords(model=["<b>A&B</b>", "PGR", "Treat all", "Treat none"])
    table = ds.dca.table(0.4, "sensitivity", level=0.9)
    limits = 100 * ds.dca.interval("sensitivity", 0.9).sel(model="PGR", threshold=0.4, horizon=5)
    expected = "{:.1f} ({:.1f} to {:.1f})".format(*limits.to_dataarray().values)
    assert table.loc[(5, "40%", "PGR"), "Sensitivity, % of events (90% CI)"] == expected
    assert "&lt;b&gt;A&amp;B" in table._repr_html_()
    table.to_excel(io.BytesIO())
    assert expected in table.to_latex()


@pytest.mark.parametrize(
    ("threshold", "options", "phrases"),
    [
        (0.1, {}, ["up to 9 unnecessary", "flags 150 who have the event and 200 who do not"]),
        (
            0.1,
            {},
            ["treating everyone, the estimated net gain is equivalent to 150 fewer unnecessary"],
        ),
        (0.05, {}, ["misses 50", "net loss", "350 more unnecessary"]),
        (0.25, {"per": 100}, ["treating no one", "8.3 more events found per 100 people"]),
        (0.75, {}, ["to find 3 events", "net loss", "450 fewer events"]),
        (0.2, {"reference": "test"}, ["no net difference"]),
    ],
)
def test_interpret(threshold, options, phrases):
    text = TEST.dca.net_benefit("ill", "test").dca.interpret("test", threshold, **options)
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_interpret_gives_the_harm_the_interval_and_the_group(opening):
    harmful = TEST.dca.net_benefit("ill", "test", harm=0.01).dca.interpret("test", 0.25)
    assert "73.3 more events" in harmful
    assert "10 missed events" in harmful
    both = TEST.dca.net_benefit("ill", {"a": "test", "b": "test"}, harm={"b": 0.05})
    assert "harm of using “b”, valued at 50" in both.dca.interpret("a", 0.2, "b")
    paragraphs = opening.sel(horizon=120, definition="composite").dca.interpret("Cox", 0.5)
    assert paragraphs.count("95% CI") == 2
    assert paragraphs.split("\n\n")[1].startswith("For composite, sex = M, horizon 120 months")


def test_methods_stay_true_after_a_selection(opening, mgus):
    text = opening.sel(horizon=120, definition="progression", sex="F").dca.methods()
    women = mgus.query("age >= 50 and sex == 'F'")
    events = ((women.status == 1) & (women.months <= 120)).sum()
    assert f"of {len(women)} people, {events} had the event" in text
    assert "a horizon of 120 months" in text
    assert "status = 2 was a competing event" in text
    assert "200 bootstrap replicates" in text
    assert [word for word in ("composite", "60 months", "sex = M") if word in text] == []
    assert "bootstrap" not in opening.drop_dims("replicate").dca.methods()


def test_methods_say_how_each_model_came_about(mgus):
    ds = mgus.dca.net_benefit(
        "status",
        {"Given": "progression_60", "Spike": Fit("mspike", cv=3)},
        time="months",
        horizons=60,
        event={"competing": 1, "net": Event(1, censor=2)},
        censoring=Cox("age + mspike"),
        harm={"Spike": 0.001},
        rng=0,
    )
    text = ds.dca.methods()
    for phrase in (
        "The same risks from “Given” served each definition",
        "“Spike” was fitted to the whole cohort (logistic regression on mspike)",
        "3-fold",
        "harm of 0.001",
        "status = 2 was treated as censoring",
        "Cox model of censoring on age + mspike",
    ):
        assert phrase in text
    assert "Spike" not in ds.sel(model="Given").dca.methods()


def test_methods_refuse_to_describe_joined_calls_by_the_first(validation):
    joined = xr.concat([validation, validation], pd.Index(["a", "b"], name="run"), data_vars="all")
    assert len(joined.dca.table(0.2)) == 24
    for ds in (joined, joined.sel(run="b")):
        with pytest.raises(InputError, match="describes one call"):
            ds.dca.methods()


@pytest.mark.parametrize(
    ("column", "words"), [("week", "3 weeks"), ("fu_years", "3 years"), ("os_5year_time", "3")]
)
def test_the_unit_of_time_is_named_only_where_the_column_gives_it(gbsg, column, words):
    ds = gbsg.rename(columns={"years": column}).dca.net_benefit(
        "status", "pgr_3", time=column, horizons=3
    )
    assert ds.dca.interpret("pgr_3", 0.3).startswith(f"For horizon {words}: ")
