"""report.html in a real browser."""

import pytest

from gatewright.core.answer import Effect, ModelCall, ToolCall, Turn, Usage
from gatewright.core.case import Case
from gatewright.core.trial import Attempt
from gatewright.reports import case_rows, write_artifacts
from gatewright.reports.escaping import visible
from tests.support.chromium import chromium
from tests.support.contests import Run, scoring
from tests.support.loads import compared, load_of_text, load_record, ok, phase
from tests.support.records import HOSTILE, alone, invalid_record, pair, record, record_of_text, trial

MIXED = [
    pair("steady", 1, 1, metadata={"topic": "billing"}),
    pair("gain", 0, 1, metadata={"topic": "refunds"}),
    pair("slip", 1, 0.5, metadata={"topic": "billing"}),
    pair("lost", 1, None),
    pair("stuck", 0, 0),
    pair("fall", 1, 0, ("Refunds take 5 days by card.", "Refunds take 30 working days by card.")),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    """Opens a run's report. No page may raise, break its own policy, or ask for anything but itself."""
    page = browser.new_page()
    url, problems = (tmp_path / "report.html").as_uri(), []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url == url or problems.append(request.url))

    def open_report(run):
        write_artifacts(run, tmp_path)
        page.goto(url)
        return page

    yield open_report
    page.close()
    assert problems == []


def listed(page):
    return page.locator("#list b").all_text_contents()


def selected(page):
    return page.locator("#detail h3").text_content()


@pytest.mark.parametrize("baseline", [True, False])
def test_hostile_text_shows_literally(show, baseline):
    page = show(record_of_text(HOSTILE, baseline=baseline))
    for field in (
        ".why",
        ".suite",
        ".notes li",
        "#detail h3",
        ".question pre",
        ".after .answer pre",
        ".scores p",
    ):
        assert page.locator(field).first.text_content() == visible(HOSTILE), field
    assert page.locator("img, b:text-is('hi'), footer a").count() == 0
    assert page.locator("script").count() == 2


@pytest.mark.parametrize("width", [375, 768, 1200])
def test_a_tile_shows_the_whole_name_of_each_arm(show, width):
    page = show(record(MIXED))
    page.set_viewport_size({"width": width, "height": 800})
    clipped = """tiles => {
        while (tiles.children.length < 6) tiles.append(tiles.children[0].cloneNode(true));
        tiles.querySelectorAll("b").forEach(figure => figure.textContent = "$0.000123");
        return [...tiles.querySelectorAll("span")].map(name => name.scrollWidth > name.clientWidth);
    }"""
    assert set(page.locator(".measures").evaluate(clipped)) == {False}


def test_the_policy_stops_any_script_but_the_page_s_own(browser, tmp_path):
    write_artifacts(record(MIXED), tmp_path)
    report = tmp_path / "report.html"
    report.write_bytes(report.read_bytes().replace(b"<main>", b"<main><script>document.title='ran'</script>"))
    page = browser.new_page()
    page.goto(report.as_uri())
    assert page.title() == "HOLD: support-bot"
    assert selected(page) == "fall"
    page.close()


def test_the_interval_is_drawn_against_the_margins(show):
    page = show(record([pair(f"c{n}", 0 if n < 3 else 1, 1) for n in range(10)]))
    box = {
        name: page.locator(f".chart {name}").bounding_box() for name in (".zone.bad", ".zone.good", ".range")
    }
    reject, promote = box[".zone.bad"]["x"] + box[".zone.bad"]["width"], box[".zone.good"]["x"]
    per_point = (promote - reject) / 7
    assert 5 + (box[".range"]["x"] - promote) / per_point == pytest.approx(20, abs=0.2)
    assert box[".range"]["width"] / per_point == pytest.approx(20, abs=0.2)


def test_the_worst_case_opens_first_with_its_differences_marked(show):
    page = show(record(MIXED))
    assert listed(page) == ["fall", "slip", "lost", "gain", "stuck", "steady"]
    assert page.locator("del").all_text_contents() == ["5"]
    assert page.locator("ins").all_text_contents() == ["30 working"]


def test_filters_search_and_metadata_combine(show):
    page = show(record(MIXED))
    expected = {
        "worse": ["fall", "slip"],
        "better": ["gain"],
        "same": ["stuck", "steady"],
        "failed": ["fall", "slip", "stuck"],
        "missing": ["lost"],
    }
    for name, ids in expected.items():
        page.get_by_role("button", name=f"{name} {len(ids)}", exact=True).click()
        assert listed(page) == ids
    page.get_by_role("button", name="all 6").click()
    page.fill("#search", "WORKING days")
    assert listed(page) == ["fall"]
    page.select_option("#metadata", label="topic: billing")
    assert page.locator("#detail").text_content() == "No case matches."
    page.fill("#search", "")
    assert listed(page) == ["slip", "steady"]


def test_the_keyboard_reaches_everything(show):
    page = show(record([*MIXED, *(pair(f"more{n}", 1, 1) for n in range(60))]))
    steps = [
        ("j", "slip"),
        ("ArrowDown", "lost"),
        ("k", "slip"),
        ("n", "more44"),
        ("k", "more43"),
        ("3", "gain"),
    ]
    for key, case in steps:
        page.keyboard.press(key)
        assert selected(page) == case
        assert page.locator(":focus-visible b").text_content() == case
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.keyboard.type("1/more59")
    page.keyboard.press("Enter")
    assert listed(page) == ["more59"]
    page.keyboard.press("d")
    assert (
        page.locator("ins").evaluate("mark => getComputedStyle(mark).backgroundColor") == "rgba(0, 0, 0, 0)"
    )


def test_the_repeat_that_dropped_is_open_and_the_others_open_on_request(show):
    case, trials = pair("a", 1, 1, ("right", "still right"))
    trials += [trial("a", "baseline", 1, "right", repeat=1), trial("a", "candidate", 0, "wrong", repeat=1)]
    page = show(record([(case, trials)]))
    assert page.locator(".after .answer").text_content() == "wrong"
    page.get_by_text("Repeat 1: 1 → 1").click()
    assert page.locator(".repeat").first.locator(".after .answer").text_content() == "still right"


def test_long_unlike_answers_get_a_bounded_diff(show):
    page = show(record([pair("a", 1, 0, ("same " + "a b " * 2000, "same " + "b c " * 2000))]))
    assert page.get_by_text("Too long to compare word by word").is_visible()
    assert page.locator("ins").count() == 1


def test_a_difference_in_spacing_is_pointed_out(show):
    page = show(record([pair("a", 1, 0, ("Paris", "Paris\n"))]))
    assert page.locator(".remark").text_content() == "The answers differ only in spacing."


def test_scores_without_text_show_no_empty_fields(show):
    page = show(
        record(
            [
                (
                    Case("a"),
                    [trial("a", "baseline", 1, check="score"), trial("a", "candidate", 0.25, check="score")],
                )
            ]
        )
    )
    assert page.locator("#detail pre").count() == 0
    assert page.locator(".after .scores span").all_text_contents() == ["score", "0.25"]


def test_without_a_baseline_failed_cases_lead_with_their_notes(show):
    page = show(record([alone("fine", 1), alone("wrong", 0, notes={"correct": "expected 18"})]))
    assert page.locator("#filters button").all_text_contents() == [
        "all 2",
        "failed 1",
        "passed 1",
        "missing 0",
    ]
    assert page.locator(".scores p").text_content() == "expected 18"


def test_a_run_past_the_limit_says_so_and_draws_one_page(show):
    cases = [pair(f"c{n}", 1, 1) for n in range(case_rows.MAX_CASES)]
    page = show(record([*cases, pair("last", 1, 0)]))
    assert "20,000 of 20,001 cases" in page.locator("#limit").inner_text()
    assert selected(page) == "last"
    assert len(listed(page)) == 50


def test_an_invalid_run_shows_its_error(show):
    page = show(invalid_record())
    assert page.locator("h1").text_content() == "INVALID"
    assert "unknown key 'cheks'" in page.locator(".why").text_content()


def test_it_follows_dark_mode_and_fits_a_phone(show):
    page = show(record_of_text("long" * 100))
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_trial_shows_its_effects_its_inner_calls_and_where_its_answer_came_from(show):
    attempts = (
        Attempt(provider="openai", model="large", error="503"),
        Attempt(provider="openai", model="small", served_model="small-2", fallback_depth=1, cached=True),
    )
    effects = (Effect("post", "<b>publish</b>", True), Effect("queue", "enqueue", False))
    calls = (ModelCall("house-7b", Usage(1200, 5)),)
    page = show(record([alone("a", 0, attempts=attempts, effects=effects, model_calls=calls)]))
    assert "fallback 1 · cached" in page.locator("#detail .arms header").text_content()
    for line in (
        "post · <b>publish</b> · blocked",
        "queue · enqueue · stand-in ran",
        "house-7b · 1,200 in, 5 out · cost unknown",
        "2. small · served by small-2 · fallback 1 · cached · answered",
    ):
        assert line in page.locator("#detail").text_content()


def test_the_chosen_candidate_stands_beside_the_baseline_and_the_others_below(show):
    arms = {"baseline": scoring(10, output="old"), HOSTILE: scoring(2), "best": scoring(18, output="new")}
    page = show(Run(arms).record())
    assert page.locator(".arms:not(.others) header > b").all_text_contents() == ["Baseline", "best"]
    assert page.locator(".others header > b").all_text_contents() == [visible(HOSTILE)]
    assert page.locator("#filters .better b").text_content() == "40"
    assert page.locator(".plot .point").count() == 3
    assert "The cost of every version is unknown" in page.locator(".plot").text_content()


def test_repeats_that_disagree_are_a_filter(show):
    page = show(Run({"baseline": [(1, 1), (1, 0), (0, 0)], "candidate": [(1, 1), (1, 1), (1, 1)]}).record())
    page.click("#filters .unstable")
    assert listed(page) == ["c001"]


def test_a_conversation_shows_with_its_label_and_reason(show):
    turns = (Turn("Hello", "Which order?"), Turn(HOSTILE, "An answer", (ToolCall("lookup", {"id": 7}),)))
    page = show(
        record([alone("talk", 0, turns=turns, labels={"correct": "rude"}, notes={"correct": "Curt."})])
    )
    texts = ["Hello", "Which order?", visible(HOSTILE), 'lookup({"id": 7})', "An answer"]
    assert page.locator(".answer pre").all_text_contents() == texts
    assert page.locator(".scores .tag, .scores p").all_text_contents() == ["rude", "Curt."]


def test_hostile_names_of_phases_and_tools_show_literally(show):
    run = load_of_text(HOSTILE)
    page = show(run)
    assert page.locator(".phases tbody tr:nth-child(2) td").first.text_content() == visible(HOSTILE)
    assert page.locator("svg.phase text").nth(1).text_content() == visible(HOSTILE)
    tools = page.locator(".card", has_text="By expected tool")
    assert tools.locator("td").first.text_content() == visible(HOSTILE)
    assert page.locator(".over-time figure").count() == 4
    assert page.locator("img, b:text-is('hi')").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page = show(compared(run, run))
    assert page.locator(".compared tbody tr:nth-child(4) td").first.text_content() == visible(HOSTILE)
    assert page.locator("img, b:text-is('hi')").count() == 0


def test_a_case_sent_many_times_shows_some_repeats_and_the_mean_of_all(show):
    page = show(load_record(phase("steady", [ok(case="c")] * 150 + [ok(case="c", score=0)] * 50)))
    assert "of 200 repeats" in page.locator("#detail").text_content()
    assert page.locator("#list .movement").text_content() == "0.75"
